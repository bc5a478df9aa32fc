"""The flags of every command that runs one model."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import espnet_cot

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel
    from espnet_cot.api.joint import JointModel


def add_model_command(
    commands: Any, name: str, run: Callable[[Namespace], int], summary: str, default: str | None = None
) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    kinds = "base, a model folder or a Hugging Face name" + (f"; {default} by default" if default else "")
    parser.add_argument("--model", required=not default, default=default, help=kinds)
    parser.add_argument("--ngpu", type=int, choices=(0, 1), default=0, help="1 runs on a GPU")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as decode.samples=1")
    parser.set_defaults(run=run)
    return parser


def add_given(parser: ArgumentParser) -> None:
    summary = "a text that the chain is given, such as persona=..., or one to take in place of writing it"
    parser.add_argument("--given", action="append", default=[], type=_assignment, metavar="FIELD=TEXT", help=summary)


def load_model(options: Namespace) -> "DialogueModel | JointModel":
    return espnet_cot.load(options.model, ngpu=options.ngpu, settings=options.set)


def _assignment(argument: str) -> tuple[str, str]:
    field, equals, text = argument.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected FIELD=TEXT, as in persona=cheerful, not {argument!r}")
    return field.strip(), text
