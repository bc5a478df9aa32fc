"""The parts of what a run prints last."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.report_files import LISTENING_PAGE, PAGE
from espnet_cot.reporting.documents import markdown
from espnet_cot.reporting.tables import Table


def print_tables(recipe: BaseRecipe, tables: Iterable[Table]) -> None:
    print(f"\n{markdown(tables)}", end="")
    if (recipe.root / "exp/RESULTS.md").is_file():
        print(f"Every metric is in {typed(recipe.root / 'exp/RESULTS.md')}.")
        shared, private = (typed(recipe.path(artifacts.REPORT) / name) for name in (PAGE, LISTENING_PAGE))
        print(
            f"The page to share is {shared}.\nTo listen, open {private}, which holds the corpus's words and voices.\n"
        )


def typed(path: Path) -> str:
    return shlex.quote(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))


def command() -> str:
    script = Path(sysconfig.get_path("scripts")) / "espnet-cot"
    if shutil.which("espnet-cot") == str(script):
        return "espnet-cot"
    return typed(script) if script.is_file() else f"{shlex.quote(sys.executable)} -m espnet_cot"
