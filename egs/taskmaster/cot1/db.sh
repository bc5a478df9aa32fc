# shellcheck shell=bash
# Where the corpora are. A corpus conf refers to these as $NAME, and the environment overrides them.
export TASKMASTER=${TASKMASTER:-}  # TM-4-2024/data of github.com/google-research-datasets/Taskmaster, or your own
