#!/usr/bin/env bash
# Post-trains SmolLM2 on a folder of two-channel calls, which CALLS names in db.sh.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/cot1
exec bash "$template/cot.sh" "$recipe" "$@"
