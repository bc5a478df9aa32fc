"""The files of results in exp/ keep their names only for as long as the scores behind them hold."""

import contextlib
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import file_digest
from espnet_cot.files.records import Record, read_json, write_json
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe

RECORD = "exp/.reported.json"  # by file: its own digest, and that of each system's scores when it was written
FIGURES = ("results.json", "comparisons.json")
WRITTEN = {11: FIGURES, 12: (*FIGURES, "RESULTS.md", "results.tex")}  # by stage


def require_unedited(recipe: BaseRecipe, stage: int) -> None:
    """They are then the stage's to write, and count as unedited even if it is killed."""
    if stage in WRITTEN:
        if not recipe.flags.force and (edited := _edited(recipe)):
            raise UserError(f"{edited[0]}: has been edited, and would be replaced; move it away, or give --force")
        recorded = _recorded(recipe)
        writing = {name: entry | {"is_open": True} for name, entry in recorded.items() if name in WRITTEN[stage]}
        write_json(recipe.root / RECORD, recorded | writing)


def note_reported(recipe: BaseRecipe, stage: int) -> None:
    if names := WRITTEN.get(stage):
        scores, exp = current_scores(recipe), recipe.root / "exp"
        written = {name: {"digest": file_digest(exp / name), "scores": scores} for name in names}
        earlier = _recorded(recipe)
        write_json(recipe.root / RECORD, earlier | written)
        for name in (name for name in names if (exp / f"outdated.{name}").is_file()):
            if file_digest(exp / f"outdated.{name}") == earlier.get(name, {}).get("digest"):
                (exp / f"outdated.{name}").unlink()


def set_aside_outdated(recipe: BaseRecipe) -> None:
    paths = [path for name in WRITTEN[12] if (path := recipe.root / "exp" / name).is_file()]
    if recipe.has_made_something and paths:
        recorded, scores, edited = _recorded(recipe), current_scores(recipe), _edited(recipe)
        for path in paths:
            if path not in edited and recorded.get(path.name, {}).get("scores") != scores:
                with contextlib.suppress(FileNotFoundError):  # another run has just done so
                    path.replace(path.with_name(f"outdated.{path.name}"))


def _edited(recipe: BaseRecipe) -> list[Path]:
    paths = {
        recipe.root / "exp" / name: entry["digest"]
        for name, entry in _recorded(recipe).items()
        if "is_open" not in entry
    }
    return [path for path, digest in paths.items() if path.is_file() and file_digest(path) != digest]


def _recorded(recipe: BaseRecipe) -> dict[str, Record]:
    return read_json(recipe.root / RECORD) if (recipe.root / RECORD).is_file() else {}


def current_scores(recipe: BaseRecipe) -> dict[str, str]:
    current = {}
    for folder in recipe.root.glob("exp/*/scores/[!.]*"):
        with contextlib.suppress(UserError):
            artifact = artifacts.scores(folder.parents[1].name, folder.name)
            current[artifact.name] = recipe.require(artifact).digest
    return current
