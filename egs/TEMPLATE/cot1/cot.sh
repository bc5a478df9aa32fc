#!/usr/bin/env bash
# The stages of a dialogue recipe. A recipe's run.sh calls this with its own folder and the user's flags.
set -euo pipefail

recipe=$1 && shift
template=cot1
systems="'cot tuned_cascade', all, ablations, corruption (cot)"
shared=$(dirname "$0")/..
# shellcheck source=egs/TEMPLATE/options.sh
. "$shared/options.sh"

if begins 1 "Prepare the corpus"; then
    stage prepare
fi

if begins 2 "Format audio that cannot be read by seeking"; then
    stage format_audio
fi

if begins 3 "Build turns, pair them, split by conversation"; then
    stage exchanges
fi

if begins 4 "Fit tokenizers"; then
    stage fit_tokenizers
fi

if begins 5 "Tokenize speech"; then
    stage tokenize
fi

if begins 6 "Index the chains"; then
    stage index
fi

if begins 7 "Pre-train on single tasks"; then
    stage pretrain
fi

if begins 8 "Post-train on the chain"; then
    stage train
fi

if begins 9 "Decode"; then
    stage decode
fi

if begins 10 "Synthesize and select"; then
    stage synthesize
fi

if begins 11 "Score"; then
    stage score
fi

if begins 12 "Report"; then
    stage report
fi

if begins 13 "Pack"; then
    stage pack
fi

finish
