"""Parses the command line and tells faults in one line. Whatever is slow to import loads inside a command."""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from espnet_cot.accel.allocator import collect_garbage_rarely, keep_freed_memory
from espnet_cot.cli import evaluate, inference, prepare, recipes
from espnet_cot.console.errors import UserError, is_full_disk, one_line
from espnet_cot.console.progress import show_logs


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"espnet-cot: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="espnet-cot", description="Chain-of-thought spoken dialogue.")
    parser.add_argument("--version", action="version", version=version("espnet-cot"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    inference.add_commands(commands)
    evaluate.add_commands(commands)
    prepare.add_commands(commands)
    recipes.add_commands(commands)
    options = parser.parse_args(arguments)
    show_logs()
    logging.raiseExceptions = False  # or each line that a full disk keeps out of a log prints a traceback
    keep_freed_memory()
    collect_garbage_rarely()
    try:
        return options.run(options) or 0
    except Exception as error:
        if not isinstance(error, UserError | OSError) and not is_full_disk(error):
            raise
        print(f"espnet-cot: {one_line(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        print("espnet-cot: interrupted", file=sys.stderr)
        return 130
    return 1
