"""`evaluate`: models on a table of recordings, with no recipe."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from espnet_cot.cli.model_flags import add_given
from espnet_cot.console.errors import UserError

SUMMARY = "score models on a table of recordings"


def add_commands(commands: Any) -> None:
    evaluate = commands.add_parser("evaluate", help=SUMMARY, description=SUMMARY)
    add = evaluate.add_argument
    add("table", type=Path, metavar="TABLE", help="CSV or TSV: audio, and any of id, transcript, reply and answer")
    add("--model", action="append", required=True, help="base, a folder or a Hugging Face name; repeat it to compare")
    add("--out", type=Path, required=True, metavar="DIR", help="for the results; a rerun goes on from what is there")
    add("--transcribe_only", "--transcribe-only", action="store_true", help="make no replies")
    add("--voice", metavar="PROMPT.wav", help="speech in the voice to reply in, or a voice's name")
    add_given(evaluate)
    add("--nj", type=int, default=1, help="the number of shards, each a process")
    add("--ngpu", type=int, default=0, help="the GPUs that the shards share, one to a shard")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="such as score.judge=openai/whisper-large-v3")
    evaluate.set_defaults(run=_evaluate)


def _evaluate(options: Namespace) -> None:
    if options.nj < 1 or options.ngpu < 0:
        raise UserError("--nj is at least 1, and --ngpu at least 0")
    from espnet_cot.evaluation.evaluate import Request, evaluate

    flags = {flag: getattr(options, flag) for flag in ("table", "out", "transcribe_only", "voice", "nj", "ngpu")}
    print(evaluate(Request(models=options.model, overrides=options.set, given=dict(options.given), **flags)), end="")
