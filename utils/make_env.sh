#!/usr/bin/env bash
# Makes .venv from the pinned versions, unless it is already made from them, and prints its path.
set -euo pipefail

cd "$(dirname "$0")/.."
env=$PWD/.venv
wanted=$({ pwd && cat pyproject.toml utils/constraints.txt; } | cksum)

if [ "$(cat "$env/made_from" 2>/dev/null)" != "$wanted" ]; then
    python=${PYTHON:-python3}
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "make_env.sh: $python is not Python 3.11 or newer; name one in PYTHON" >&2
        exit 1
    fi
    echo "Making the environment in $env. This takes a few minutes, once." >&2
    "$python" -m venv "$env" >&2
    if ! "$env/bin/python3" -m pip install --constraint utils/constraints.txt --editable '.[mini,demo,dev]' >"$env/pip.log" 2>&1; then
        tail -n 20 "$env/pip.log" >&2
        echo "make_env.sh: pip failed; its log is $env/pip.log" >&2
        exit 1
    fi
    echo "$wanted" >"$env/made_from"
fi
echo "$env"
