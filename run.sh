#!/usr/bin/env bash
# Runs the recipe that --recipe names (mini/cot1 by default). All other flags go to it: see --help.
set -euo pipefail

egs=$(dirname "$0")/egs
recipe=mini/cot1
flags=()
while [ $# -gt 0 ]; do
    case $1 in
        --recipe=*) recipe=${1#*=} ;;
        --recipe) recipe=${2-} && shift ;;
        --help | -h) echo "In a checkout, --recipe NAME picks the recipe: egs/NAME, mini/cot1 by default." && flags+=("$1") ;;
        *) flags+=("$1") ;;
    esac
    shift || true
done

if [ ! -f "$egs/$recipe/run.sh" ]; then
    echo "run.sh: no recipe '$recipe'; there are $(cd "$egs" && echo */*/run.sh | sed 's,/run.sh,,g')" >&2
    exit 2
fi
exec "$egs/$recipe/run.sh" ${flags[@]+"${flags[@]}"}
