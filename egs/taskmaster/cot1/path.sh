# shellcheck shell=bash
# The Python environment (venv or conda) that holds espnet-cot. Left empty, a checkout makes its own in .venv.
default_env=
export ESPNET_COT_ENV=${ESPNET_COT_ENV:-$default_env}
