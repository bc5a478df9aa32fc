#!/usr/bin/env bash
# The paper's experiment on Switchboard plus Fisher, tested on Eval2000. SWBD, in db.sh, is the parent of the LDC folders.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/cot1
exec bash "$template/cot.sh" "$recipe" "$@"
