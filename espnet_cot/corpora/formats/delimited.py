"""CSV and TSV as spreadsheets save them: the header is found, and with it the delimiter."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines
LONGEST_CELL = 100  # lines


def parse_table(
    path: Path, required: Sequence[str], optional: Sequence[str], problems: Problems
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's `file:line` and its cells by column."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{path}: is a workbook; save it as CSV UTF-8")
    text = unicodedata.normalize("NFC", read_text(path))  # one speaker, however the accents were typed
    header_line, delimiter, header = _find_header(path, text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN], required)
    wanted = {name: header.index(_plain(name)) for name in (*required, *optional) if _plain(name) in header}
    if twice := [name for name in wanted if header.count(_plain(name)) > 1]:
        raise UserError(f"{path}:{header_line}: two columns are named {twice[0]}")
    for number, cells in _records(text.split("\n"), header_line, delimiter, len(header)):
        where = f"{path}:{number}"
        if (
            not any(cells)
            or (cells[0].startswith("#") and not any(cells[1:]))
            or all(map(str.__eq__, map(_plain, cells), header))
        ):
            continue
        if any(cells[len(header) :]):
            problems.fault(where, "unreadable row", f"more cells than columns; put a cell with {delimiter!r} in quotes")
        elif short := [name for name in required if wanted[name] >= len(cells)]:
            problems.fault(where, "unreadable row", f"it ends before its {short[0]}")
        else:
            yield where, {name: "".join(cells[index : index + 1]) for name, index in wanted.items()}


def _records(lines: list[str], first: int, delimiter: str, columns: int) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells. A quote that breaks the rules, or would swallow later rows, is just a character."""
    while first < len(lines):
        rest = (f"{lines[index]}\n" for index in range(first, min(first + LONGEST_CELL, len(lines))))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, used = next(reader), reader.line_num
        except csv.Error:
            cells, used = [], 0
        if not used or (
            used > 1 and all(line.count(delimiter) >= columns - 1 for line in lines[first : first + used] if line)
        ):
            cells, used = lines[first].split(delimiter), 1
        yield first + 1, [cell.strip() for cell in cells]
        first += used


def _plain(name: str) -> str:
    """`Start time (s)` is `start`. Any other unit stays in the name, so that milliseconds are never read as seconds."""
    return re.sub(
        r"(?: time)?(?: (?:s|secs?|seconds))?$", "", " ".join(re.findall(r"[^\W_]+", name.casefold())), count=1
    )


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    candidates = [
        (
            number,
            delimiter,
            [_plain(cell) for cell in next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))],
        )
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
    ]
    number, delimiter, header = max(
        candidates, key=lambda candidate: sum(_plain(name) in candidate[2] for name in required)
    )
    if missing := [name for name in required if _plain(name) not in header]:
        raise UserError(
            f"{path}:{number}: the header has no column {', '.join(missing)}; it needs {', '.join(required)}"
        )
    return number, delimiter, header
