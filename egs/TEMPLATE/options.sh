# shellcheck shell=bash
# Sourced by a stage script: reads the flags and the site files, and defines `begins`, `stage` and `finish`.

usage="Usage: run.sh [flags]

  --stage N                 the first stage to run (1)
  --stop_stage N            the last stage to run
  --nj N                    shards for formatting and encoding speech (1)
  --inference_nj N          shards for decoding, synthesis and scoring (1)
  --ngpu N                  GPUs on each node: for training, and one to a shard (0)
  --num_nodes N             nodes to train on (1)
  --corpus_config FILE      the corpus and its split (conf/corpus.yaml)
  --train_config FILE       the model and its training (conf/train.yaml)
  --inference_config FILE   decoding and scoring (conf/decode.yaml)
  --set KEY=VALUE           any setting, such as train.max_steps=100; may be repeated
  --systems NAMES           what to compare: ${systems:?}
  --test_sets NAMES         the sets to decode, such as 'dev test' (all but train and dev)
  --tag NAME                the folder under exp/ (the system's name)
  --seeds N                 train and decode with N seeds, and pool their scores (1)
  --sweep KEY=A,B,C         a system for each value of a setting; several sweeps make a grid
  --dry_run                 say which stages would run and why, and do nothing
  --force                   redo these stages, even over another system's model or an edited file

Dashes and underscores in a flag are alike. Finished work is skipped.

Stages:
$(sed -n 's/^if begins \([0-9]*\) "\(.*\)"; then$/\1 \2/p' "$0" | while read -r n title; do printf '%4d  %s\n' "$n" "$title"; done)"

fail() {
    echo "run.sh: $1" >&2
    exit 2
}

stage_count=$(grep -c '^if begins' "$0")
first_stage=1
last_stage=
dry_run=
flags=(--recipe_dir "${recipe:?}" --template "${template:?}")
while [ $# -gt 0 ]; do
    case $1 in
        --help | -h) echo "$usage" && exit ;;
        --force) flags+=(--force) && shift && continue ;;
        --dry[_-]run) dry_run=1 && shift && continue ;;
        --force=* | --dry[_-]run=*) fail "${1%%=*} takes no value" ;;
        --*) typed=${1%%=*} ;;
        *) fail "'$1' is not a flag; put a value with spaces in quotes" ;;
    esac
    name=${typed#--} && name=${name//-/_}
    [[ $usage == *"  --$name "* ]] || fail "unknown flag $typed; --help lists the flags"
    if [[ $1 == *=* ]]; then
        value=${1#*=} && shift
    else
        [[ $# -gt 1 && $2 != --* ]] || fail "$typed needs a value"
        value=$2 && shift 2
    fi
    case $name in
        *stage | *nj | ngpu | num_nodes | seeds) [[ $value =~ ^[0-9]{1,9}$ ]] || fail "$typed takes a whole number, not '$value'" ;;
    esac
    case $name in
        stage) first_stage=$((10#$value)) ;;
        stop_stage) last_stage=$((10#$value)) ;;
        *) flags+=("--$name=$value") ;;
    esac
done
[ "$first_stage" -le "$stage_count" ] || fail "--stage $first_stage: the last stage is $stage_count"
: "${last_stage:=$stage_count}"
[ "$first_stage" -le "$last_stage" ] || fail "--stop_stage $last_stage comes before --stage $first_stage"

for site_file in path.sh cmd.sh db.sh; do
    # shellcheck source=/dev/null
    . "$recipe/$site_file"
done
flags+=("--stage=$first_stage" "--stop_stage=$last_stage" "--cmd_backend=${cmd_backend:-local}")

if [ -z "${ESPNET_COT_ENV:-}" ]; then
    make_env=$(dirname "$0")/../../../utils/make_env.sh
    [ -x "$make_env" ] || fail "path.sh names no Python environment"
    ESPNET_COT_ENV=$("$make_env")
    SECONDS=0
fi
# -P keeps the current folder off Python's path, where a checkout would hide the installed package.
python=("$ESPNET_COT_ENV/bin/python3" -P)
"${python[@]}" -c 'import espnet_cot' 2>/dev/null || fail "espnet-cot is not installed in $ESPNET_COT_ENV, which path.sh names"

[ -z "$dry_run" ] || exec "${python[@]}" -m espnet_cot stage check "${flags[@]}" --dry_run

# Python locks this file, and the lock lasts while this shell keeps it open: so a claim covers the whole run.
mkdir -p "$recipe/exp/.runs"
claim=$(mktemp "$recipe/exp/.runs/$HOSTNAME.$$.XXXX")
trap 'rm -f "$claim"' EXIT
chmod a+r "$claim"
exec 9<>"$claim"
flags+=(--claim=9)

begins() {
    [ "$1" -ge "$first_stage" ] && [ "$1" -le "$last_stage" ] || return 1
    printf '\n[%d:%02d] Stage %d: %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$1" "$2" >&2
}

stage() {
    "${python[@]}" -m espnet_cot stage "$1" "${flags[@]}"
}

finish() {
    [ "$last_stage" -lt 11 ] || stage summary
    printf '\nDone in %d min %d s.\n' $((SECONDS / 60)) $((SECONDS % 60)) >&2
}

stage check
