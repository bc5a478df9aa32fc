#!/usr/bin/env bash
# Checks every GPU path against the CPU, then times training and decoding. It needs no network and no model.
# With --cpu, the same code runs on the CPU at a tiny size. Further arguments go to pytest.
set -euo pipefail

cd "$(dirname "$0")/.."
python=${ESPNET_COT_ENV:-$(utils/make_env.sh)}/bin/python3
export HF_HUB_OFFLINE=1

if [ "${1:-}" = --cpu ]; then
    export CUDA_VISIBLE_DEVICES= && shift
else
    "$python" -c '
from espnet_cot.accel.devices import pick_device
from espnet_cot.console.errors import UserError
try:
    pick_device(1)
except UserError as error:
    raise SystemExit(f"check_gpu.sh: {error}")'
fi

status=0
"$python" -m pytest tests/gpu "$@" || status=$?
"$python" -m benchmarks.gpu
exit "$status"
