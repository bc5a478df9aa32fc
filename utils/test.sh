#!/usr/bin/env bash
# Lint, types, import layers and tests. Arguments go to pytest.
set -euo pipefail

cd "$(dirname "$0")/.."
PATH=${ESPNET_COT_ENV:-$(utils/make_env.sh)}/bin:$PATH

ruff check .
ruff format --check .
mypy
lint-imports --no-logo
shellcheck --external-sources run.sh .ci/run utils/*.sh egs/*/*/*.sh
pytest "$@"
