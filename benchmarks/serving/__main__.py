"""python -m benchmarks.serving CHECK..."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.serving import browser, load, talk
from benchmarks.serving.server import Server
from benchmarks.serving.untrained import UNTRAINED, save_untrained

CHECKS = {"talk": talk.measure, "throughput": load.throughput, "endurance": load.endurance, "browser": browser.measure}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="base", help=f"or one that is made untrained: {', '.join(UNTRAINED)}")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--picture", type=Path, metavar="FILE.png", help="of the page, after `browser`'s three turns")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = save_untrained(options.model, Path(folder)) if options.model in UNTRAINED else options.model
        with Server(model, options.set) as server:
            for name in options.checks:
                CHECKS[name](server, *[options.picture] * (name == "browser"))


if __name__ == "__main__":
    main()
