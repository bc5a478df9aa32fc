"""A recipe's own code, in its `local/` folder. It runs only where the recipe's conf names it."""

import runpy
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError

LOCAL_NAME = r"^local/\w+\.py$"


def local_file(recipe: Path, name: str) -> Path:
    if not (recipe / name).is_file():
        raise UserError(f"{recipe / name}: no such file, and conf names it")
    return recipe / name


def local_function(recipe: Path, name: str, function: str) -> Any:
    if not callable(found := runpy.run_path(str(local_file(recipe, name))).get(function)):
        raise UserError(f"{recipe / name}: must define the function `{function}`; see docs/extending.md")
    return found
