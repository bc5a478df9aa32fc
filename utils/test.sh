#!/usr/bin/env bash
# Lint, types, import layers and tests. Arguments go to pytest.
set -euo pipefail

cd "$(dirname "$0")/.."
env=${ESPNET_COT_ENV:-$(utils/make_env.sh)}
PATH=$env/bin:$PATH

ruff check .
ruff format --check .
mypy
lint-imports --no-logo
shellcheck --external-sources run.sh .ci/run utils/*.sh egs/*/*/*.sh

# The extra [espnet] asks for Python 3.12, but the parts that we use run on 3.11, with these few of its dependencies.
if ! python3 -c 'import espnet2' 2>/dev/null; then
    pins=(espnet==202611 einops==0.8.2 humanfriendly==10.1 omniio==0.1.2 torch-complex==0.4.4 torchaudio==2.11.1)
    espnet=$env/espnet-for-tests
    if [ "$(cat "$espnet/made_from" 2>/dev/null)" != "${pins[*]}" ]; then
        rm -rf "$espnet"
        python3 -m pip install --quiet --no-deps --only-binary :all: --ignore-requires-python --target "$espnet" "${pins[@]}"
        rm -rf "$espnet/torchaudio/lib" # optional, and loads only beside a torch built for the same CUDA
        echo "${pins[*]}" >"$espnet/made_from"
    fi
    export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$espnet
fi
# A worker for each core, with one thread: the tests' models are too small to gain from more.
OMP_NUM_THREADS=1 pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
