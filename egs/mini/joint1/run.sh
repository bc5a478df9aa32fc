#!/usr/bin/env bash
# mini's synthetic calls and a small model from scratch: both directions on a laptop, with no licence.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/joint1
exec bash "$template/joint.sh" "$recipe" "$@"
