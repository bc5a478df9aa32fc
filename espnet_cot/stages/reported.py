"""The files of results in exp/ keep their names only for as long as the scores behind them hold."""

import contextlib

from espnet_cot.errors import UserError
from espnet_cot.files.records import read_json, write_json
from espnet_cot.stages import products
from espnet_cot.stages.workshop import Workshop

RECORD = "exp/.reported.json"  # by file, the digest of each system's scores when it was written
FIGURES = ("results.json", "comparisons.json")
WRITTEN = {11: FIGURES, 12: (*FIGURES, "RESULTS.md", "results.tex")}  # by stage


def note_reported(recipe: Workshop, stage: int) -> None:
    if names := WRITTEN.get(stage):
        write_json(recipe.root / RECORD, _recorded(recipe) | dict.fromkeys(names, _scores(recipe)))
        for name in names:
            (recipe.root / "exp" / f"outdated.{name}").unlink(missing_ok=True)


def set_aside_outdated(recipe: Workshop) -> None:
    if not recipe.has_made_something or not (names := [n for n in WRITTEN[12] if (recipe.root / "exp" / n).is_file()]):
        return
    recorded, scores = _recorded(recipe), _scores(recipe)
    for name in (name for name in names if recorded.get(name) != scores):
        with contextlib.suppress(FileNotFoundError):  # another run has just done so
            (recipe.root / "exp" / name).replace(recipe.root / "exp" / f"outdated.{name}")


def _recorded(recipe: Workshop) -> dict[str, dict[str, str]]:
    return read_json(recipe.root / RECORD) if (recipe.root / RECORD).is_file() else {}


def _scores(recipe: Workshop) -> dict[str, str]:
    current = {}
    for folder in recipe.root.glob("exp/*/scores/[!.]*"):
        with contextlib.suppress(UserError):
            product = products.scores(folder.parents[1].name, folder.name)
            current[product.name] = recipe.require(product).digest
    return current
