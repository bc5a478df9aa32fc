"""Tables of a set's turns, and of plain text, from which training reads one example at a time."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import EXCHANGES, Utterance, read_manifest, read_utterances
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.files.digests import files_digest
from espnet_cot.files.search import numbered_lines
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe

DEV_LINES = range(0, 100_000, 100)  # of plain text


def turn_table(recipe: Recipe, set_name: str) -> TurnTable:
    data = recipe.path(artifacts.data(set_name))
    plan = recipe.plan(artifacts.turns(set_name), None, artifacts.data(set_name))
    recipe.make_unless_done(
        plan, lambda to: TurnTable.write(to, read_utterances(data), read_manifest(data / EXCHANGES))
    )
    return TurnTable.open(plan.folder)


def text_table(recipe: Recipe, set_name: str) -> TurnTable:
    """Each line is a turn without audio."""
    files = recipe.files_named(recipe.settings.plain_text)
    plan = recipe.plan(artifacts.plain_text(set_name), files_digest(files))

    def write(folder: Path) -> None:
        if len(list(itertools.islice(_lines(files), 2))) < 2:
            raise UserError("plain_text must name files with two lines or more, for a chain with `examples: texts`")
        chosen = (line for number, line in enumerate(_lines(files)) if (number in DEV_LINES) == (set_name == "dev"))
        TurnTable.write(folder, chosen)

    recipe.make_unless_done(plan, write)
    return TurnTable.open(plan.folder)


def _lines(files: list[Path]) -> Iterator[Utterance]:
    for file in files:
        for where, line in numbered_lines(file):
            yield Utterance(Path(where).name, "", "", 0, "", 0, 0, " ".join(line.split()))
