#!/usr/bin/env bash
# LJSpeech: one reader, 24 hours.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/joint1
exec bash "$template/joint.sh" "$recipe" "$@"
