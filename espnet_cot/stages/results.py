"""`exp/results.json`, gathered from every system's scores, and its table."""

import logging

from espnet_cot.errors import UserError
from espnet_cot.files.markdown import table
from espnet_cot.files.records import Record, read_versioned, write_json
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe

log = logging.getLogger(__name__)

SCORES = "scores.json"
FORMAT = 1


def scored(recipe: Recipe) -> list[tuple[str, str]]:
    """The tags and sets, of this run or an earlier one, whose scores still describe their data and model."""
    found = []
    for folder in sorted(recipe.root.glob("exp/*/scores/[!.]*")):
        tag, set_name = folder.parents[1].name, folder.name
        try:
            recipe.require(products.scores(tag, set_name))
        except UserError as error:
            log.info("Leaving %s on %s out of the results: %s", tag, set_name, error)
        else:
            found.append((tag, set_name))
    return sorted(found, key=lambda pair: pair[0] == products.CODEC)


def rows_of(recipe: Recipe, pairs: list[tuple[str, str]]) -> list[Record]:
    return [
        row for pair in pairs for row in read_versioned(recipe.path(products.scores(*pair)) / SCORES, FORMAT)["rows"]
    ]


def write_results(recipe: Recipe) -> None:
    write_json(recipe.root / "exp/results.json", rows_of(recipe, scored(recipe)))


def tables(rows: list[Record]) -> str:
    """A table per test set, with a row per metric."""
    sections = []
    for set_name in dict.fromkeys(row["test_set"] for row in rows):
        own = [row for row in rows if row["test_set"] == set_name]
        cells = {(row["metric"], row["system"]): _cell(row) for row in own}
        metrics, systems = (list(dict.fromkeys(column)) for column in zip(*cells, strict=True))
        body = ([metric, *(cells.get((metric, system), "") for system in systems)] for metric in metrics)
        sections.append(f"## {set_name}: {own[0]['n']} exchanges\n\n{table(['metric', *systems], body)}")
    return "\n".join(sections)


def _cell(row: Record) -> str:
    return f"{row['value']:.1f}" + ("" if row["low"] is None else f" [{row['low']:.1f}, {row['high']:.1f}]")
