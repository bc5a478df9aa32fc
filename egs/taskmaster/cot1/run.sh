#!/usr/bin/env bash
# Makes the base model a coffee bar's agent, from the typed dialogues of Taskmaster-4, which TASKMASTER names in db.sh.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/cot1
exec bash "$template/cot.sh" "$recipe" "$@"
