#!/usr/bin/env bash
# CMU's AN4: 42 minutes of spelled letters and digits, from scratch on two cores.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/joint1
exec bash "$template/joint.sh" "$recipe" "$@"
