#!/usr/bin/env bash
# The stages of a joint STT and TTS recipe. A recipe's run.sh calls this with its own folder and the user's flags.
set -euo pipefail

recipe=$1 && shift
template=joint1
systems="'joint refined', ablations (joint)"
shared=$(dirname "$0")/..
# shellcheck source=egs/TEMPLATE/options.sh
. "$shared/options.sh"

if begins 1 "Prepare the corpus"; then
    stage prepare
fi

if begins 2 "Format audio that cannot be read by seeking"; then
    stage format_audio
fi

if begins 3 "Split into train, dev and test"; then
    stage split
fi

if begins 4 "Collect the alphabet"; then
    stage alphabet
fi

if begins 5 "Compute log-mel"; then
    stage log_mel
fi

if begins 6 "Index the utterances"; then
    stage index
fi

if begins 7 "Train aligners, for systems that only speak"; then
    stage aligners
fi

if begins 8 "Train"; then
    stage train
fi

if begins 9 "Choose the number of passes on dev"; then
    stage passes
fi

if begins 10 "Transcribe, speak and vocode"; then
    stage decode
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
