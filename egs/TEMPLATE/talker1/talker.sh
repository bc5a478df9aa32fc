#!/usr/bin/env bash
# The stages that make a talker. A recipe's run.sh calls this with its own folder and the user's flags.
set -euo pipefail

recipe=$1 && shift
template=talker1
systems="not used here"
shared=$(dirname "$0")/..
# shellcheck source=egs/TEMPLATE/options.sh
. "$shared/options.sh"

if begins 1 "Record the teachers"; then
    stage record
fi

if begins 2 "Train the speller, the aligner and the synthesizer"; then
    stage train
fi

if begins 3 "Pack"; then
    stage pack
fi

finish
