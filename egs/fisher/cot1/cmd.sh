# shellcheck shell=bash
# Where a stage's shards run. local: on this machine, a process per core.
export cmd_backend=${cmd_backend:-local}
