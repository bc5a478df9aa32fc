#!/usr/bin/env bash
# A synthetic corpus, and the base model post-trained on it: the whole chain on a laptop, with no licence.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/cot1
exec bash "$template/cot.sh" "$recipe" "$@"
