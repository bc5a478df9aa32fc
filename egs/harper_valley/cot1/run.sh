#!/usr/bin/env bash
# Free human-human bank calls, downloaded unless HARPER_VALLEY in db.sh names a copy.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/cot1
exec bash "$template/cot.sh" "$recipe" "$@"
