#!/usr/bin/env bash
# For METEOR where nltk.download has no network: lays Debian's wordnet-base and wordnet-sense-index out in NLTK_DATA.
set -euo pipefail

corpus=${NLTK_DATA:?name a folder for it in NLTK_DATA}/corpora/wordnet
umask 022 # nltk refuses files that others may write
mkdir -p "$corpus"
cp /usr/share/wordnet/{*.exc,data.*,index.*,cntlist.rev} "$corpus"
# Debian has this table only as a manual page. nltk needs its 45 rows, and METEOR none of their names.
for number in $(seq 0 44); do
    echo "$number unnamed 0"
done >"$corpus/lexnames"
