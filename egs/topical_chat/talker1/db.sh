# shellcheck shell=bash
# Where the corpora are. A corpus conf refers to these as $NAME, and the environment overrides them.
export TOPICAL_CHAT=${TOPICAL_CHAT:-}
