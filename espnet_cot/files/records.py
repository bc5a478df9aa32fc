"""JSON documents with a format version, and JSON lines."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.search import read_text

Record = dict[str, Any]
DEEPEST = 100  # levels; the code that walks a document recurses


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, default=to_jsonable_python) + "\n")


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str | bytes, path: Path, first_line: int = 1) -> Any:
    try:
        level = [document := json.loads(text)]
        for _ in range(DEEPEST + 1):
            if not (groups := [each for each in level if isinstance(each, dict | list)]):
                return document
            level = [value for each in groups for value in (each.values() if isinstance(each, dict) else each)]
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{first_line + error.lineno - 1}: not valid JSON ({error.msg})") from None
    except ValueError as error:  # bytes that are no text, or a number of thousands of digits
        raise UserError(f"{path}: not valid JSON ({error})") from None
    except RecursionError:
        pass
    raise UserError(f"{path}: nested more than {DEEPEST} levels deep, which is the limit; flatten it")


def read_versioned(path: Path, version: int) -> Record:
    """A document less its `format`, which must be `version`."""
    document = read_json(path)
    found = document.pop("format", None) if isinstance(document, dict) else None
    if found != version:
        raise UserError(f"{path}: has format {found}, and this release reads format {version}; upgrade espnet-cot")
    return document


def write_lines(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    write_text(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def read_lines(path: Path) -> list[Record]:
    with path.open("rb") as lines:
        return [parse_json(line.rstrip(), path, number) for number, line in enumerate(lines, 1) if line.strip()]
