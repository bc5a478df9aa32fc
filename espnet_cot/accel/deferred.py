"""Naming a function without importing it. Torch takes seconds to load, and a run that only plans needs none."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any


def deferred(name: str, *arguments: object) -> Callable[..., Any]:
    """Like `functools.partial`, for `module:function` below the package. The module loads where it is called."""
    return functools.partial(_call, name, *arguments)


def _call(name: str, *arguments: object) -> Any:
    return pkgutil.resolve_name(f"espnet_cot.{name}")(*arguments)
