#!/usr/bin/env bash
# Measures this toolkit and its peers in turn; see --help and docs/performance.md.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
env=${ESPNET_COT_ENV:-$("$root/utils/make_env.sh")}

# ESPnet's wheel alone, beside the environment: both sides then run on the same torch and transformers.
peer=$env/espnet-202611
if [ ! -d "$peer/espnet2" ]; then
    "$env/bin/python3" -m pip install --quiet --no-deps --only-binary :all: --ignore-requires-python --target "$peer" espnet==202611
fi
PYTHONPATH=$root:$peer${PYTHONPATH:+:$PYTHONPATH} exec "$env/bin/python3" -u -m benchmarks.peers "$@"
