"""A digest of the code that makes a folder, for its stamp. Comments, docstrings and layout are no part of it."""

import ast
import functools
import re
from collections.abc import Iterable
from pathlib import Path

from espnet_cot.files.digests import cache, file_digest
from espnet_cot.files.fingerprints import fingerprint

PACKAGE = Path(__file__).parents[1]
# Imports of these are not followed. A stage's modules are named by the artifacts that they make, settings are in the
# key as values, and the rest only moves work about.
NOT_FOLLOWED = re.compile(r"(recipes|pipeline|files|config|console)\..*|.*settings")
DEFERRED = re.compile(r"\w+(\.\w+)+:[\w.]+")  # `module:function`, which is always followed


def code_digest(names: Iterable[str]) -> str:
    """Of some modules and all that they import, less those named with a leading minus."""
    return fingerprint(sorted(_summary(_path_of(name))[0] for name in modules_behind(names)))


def modules_behind(names: Iterable[str]) -> list[str]:
    seen = {name.lstrip("-") for name in names}
    found = [name for name in names if not name.startswith("-")]
    for name in found:
        for imported in _summary(_path_of(name))[1:]:
            module, is_deferred, _ = imported.partition(":")
            is_followed = is_deferred or not NOT_FOLLOWED.fullmatch(module)
            if is_followed and module not in seen and _path_of(module).is_file():
                seen.add(module)
                found.append(module)
    return found


@functools.cache
def _path_of(module: str) -> Path:
    return PACKAGE / f"{module.replace('.', '/')}.py"


@functools.cache
def _summary(path: Path) -> list[str]:
    """Its digest with that of a template beside it, and then the modules that it may import."""
    digest, *imports = cache.get(f"module:{file_digest(path)}", lambda: _parsed(path)).split(",")
    return [digest + (file_digest(template) if (template := path.with_suffix(".html")).is_file() else ""), *imports]


def _parsed(path: Path) -> str:
    tree, imports = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
        elif isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}", *(f"{node.module}.{each.name}" for each in node.names if each.name.islower())]
        elif isinstance(node, ast.Import):
            imports += [each.name for each in node.names]
        elif isinstance(node, ast.Constant) and DEFERRED.fullmatch(str(node.value)):
            imports.append(f"{PACKAGE.name}.{node.value!s}")
    internal = sorted(
        {name.removeprefix(f"{PACKAGE.name}.") for name in imports if name.startswith(f"{PACKAGE.name}.")}
    )
    return ",".join([fingerprint(ast.unparse(tree)), *internal])
