#!/usr/bin/env bash
# LibriTTS: 100 hours paired, and more as speech or text alone.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/joint1
exec bash "$template/joint.sh" "$recipe" "$@"
