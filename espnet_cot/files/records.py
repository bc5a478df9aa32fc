"""JSON documents with a format version, and JSON lines."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from espnet_cot.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.search import read_text

Record = dict[str, Any]


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, default=to_jsonable_python) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from None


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
        return [json.loads(line) for line in lines if line.strip()]
