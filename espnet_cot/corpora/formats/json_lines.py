"""JSON or JSON Lines, gzipped or not. The content tells which, for NeMo names its lines `.json`."""

import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.files.records import parse_json


def json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's value, each item of a list, or else the one object; each after its place in the file."""
    lines = _lines(path)
    head = list(itertools.islice(((number, line) for number, line in lines if line.strip()), 2))
    if len(head) == 2 and _is_whole(head[0][1]):
        for number, line in itertools.chain(head, lines):
            if line.strip():
                yield f"{path}:{number}", _parsed(line.rstrip(), path, number)
    elif head:
        document = _parsed("".join(line for _, line in _lines(path)), path, 1)
        if isinstance(document, list):
            yield from ((f"{path}: entry {number}", item) for number, item in enumerate(document, 1))
        else:
            yield str(path), document


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return parse_json(text, path, first_line)
    except UserError as error:
        hint = "; JSON allows no comma before a closing bracket" if re.search(r",\s*[\]}]", text) else ""
        raise UserError(f"{error}{hint}") from None


def _is_whole(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict | list)
    except (ValueError, RecursionError):
        return False


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """As a stream, because a manifest may hold millions. A comment or a code fence is a blank line."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]))
            yield from enumerate(("\n" if line.startswith(("```", "//")) else line for line in text), 1)
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text, and its encoding cannot be told; save it as UTF-8") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path}: not a whole gzip file ({error}); copy it again") from None
