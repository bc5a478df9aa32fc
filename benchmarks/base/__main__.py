"""python -m benchmarks.base hearing|answers|speaking --model M --work DIR"""

import argparse
import json
from pathlib import Path

import espnet_cot
from benchmarks.base import answers, hearing, speaking
from benchmarks.base.listening import Judge
from espnet_cot.accel.allocator import keep_freed_memory

CHECKS = {"hearing": hearing.measure, "answers": answers.measure, "speaking": speaking.measure}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="base")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, required=True, help="keeps what the judge heard, and each output")
    parser.add_argument("--judge", default="openai/whisper-small")
    parser.add_argument("--sets", type=Path, nargs="+", default=[], help="hearing: folders that `prepare` wrote")
    parser.add_argument("--typed", metavar="CHAT_MODEL", help="answers: this model's too, to the typed questions")
    parser.add_argument("--sentences", type=Path, default=Path(__file__).with_name("sentences.tsv"))
    parser.add_argument("--voices", nargs="+", help="speaking: all of the model's by default")
    parser.add_argument("--floor_every", type=int, default=1, help="speaking: compare on every Nth sentence only")
    options = parser.parse_args()
    keep_freed_memory()
    options.work.mkdir(parents=True, exist_ok=True)
    model, judge = espnet_cot.load(options.model, settings=options.set), Judge(options.judge, options.work)
    for check in options.checks:
        for row in CHECKS[check](model, judge, options):
            print(json.dumps({key: round(v, 2) if isinstance(v, float) else v for key, v in row.items()}), flush=True)


if __name__ == "__main__":
    main()
