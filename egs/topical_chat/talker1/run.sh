#!/usr/bin/env bash
# The base model's speech head, taught by Piper voices that read Topical-Chat.
set -euo pipefail

recipe=$(dirname "$0")
template=$recipe/../../TEMPLATE/talker1
exec bash "$template/talker.sh" "$recipe" "$@"
