"""CSV and TSV as spreadsheets save them: the header is found, and with it the delimiter."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.columns import MILLISECONDS, plain_key
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines
LONGEST_CELL = 100  # lines
UNIT_CELL = re.compile(r"[(\[]?(?:-|s|secs?|seconds|(?:hh?:)?mm?:ss|(ms|msecs?|milliseconds))[)\]]?|", re.IGNORECASE)
SUM_CELL = re.compile(r"[\d\s.,:]*")


class NoHeader(UserError):
    """A table of something else, or no table."""


def parse_table(
    path: Path, required: Sequence[str], optional: Sequence[str], problems: Problems
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's `file:line` and its cells by column. A column may have several names, as in `text|transcript`."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{path}: is a workbook; save it as CSV UTF-8")
    lines = unicodedata.normalize("NFC", read_text(path)).split("\n")  # one speaker, however the accents were typed
    header_line, delimiter, header = _find_header(path, lines[:HEADER_WITHIN], required, optional)
    wanted = {_first(names): index for names in (*required, *optional) if (index := _column(names, header)) is not None}
    if twice := [name for name, index in wanted.items() if header.count(header[index]) > 1]:
        raise UserError(f"{path}:{header_line}: two columns are named {twice[0]}")
    in_milliseconds = {
        index
        for names in (*required, *optional)
        if (index := wanted.get(_first(names))) is not None and header[index] not in map(plain_key, names.split("|"))
    }
    for number, cells in _records(lines, header_line, delimiter, len(header)):
        where = f"{path}:{number}"
        if _is_no_data(cells, header):
            continue
        if number == header_line + 1 and all(units := [UNIT_CELL.fullmatch(cell) for cell in cells]):
            in_milliseconds |= {index for index, unit in enumerate(units) if unit and unit[1]}
        elif any(cells[len(header) :]):
            problems.fault(where, "unreadable row", f"more cells than columns; put a cell with {delimiter!r} in quotes")
        elif short := [name for name in map(_first, required) if wanted[name] >= len(cells)]:
            problems.fault(where, "unreadable row", f"it ends before its {short[0]}")
        else:
            cells += [""] * (len(header) - len(cells))
            for index in in_milliseconds:
                cells[index] += f" {MILLISECONDS}" * cells[index][-1:].isdigit()
            yield where, {name: cells[index] for name, index in wanted.items()}


def _first(names: str) -> str:
    return names.partition("|")[0]


def _column(names: str, header: list[str]) -> int | None:
    keys = (plain_key(name) + unit for name in names.split("|") for unit in ("", MILLISECONDS))
    return next((header.index(key) for key in keys if key in header), None)


def _is_no_data(cells: list[str], header: list[str]) -> bool:
    """An empty row, a comment, a code fence, a row of totals, or the header again."""
    if not any(cells[1:]) and (not any(cells) or cells[0].startswith(("#", "```"))):
        return True
    if cells[0].casefold().rstrip(":") in ("total", "totals", "sum") and any(cells[1:]):
        return all(map(SUM_CELL.fullmatch, cells[1:]))
    return all(map(str.__eq__, map(plain_key, cells), header))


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


def _find_header(
    path: Path, lines: list[str], required: Sequence[str], optional: Sequence[str]
) -> tuple[int, str, list[str]]:
    def cells(line: str, delimiter: str) -> list[str]:
        return list(map(plain_key, next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))))

    def found(header: list[str]) -> list[int]:
        return [sum(_column(names, header) is not None for names in columns) for columns in (required, optional)]

    candidates = ((number, mark, cells(line, mark)) for number, line in enumerate(lines, 1) for mark in DELIMITERS)
    number, delimiter, header = max(candidates, key=lambda candidate: found(candidate[2]))
    if missing := [_first(names) for names in required if _column(names, header) is None]:
        needed = ", ".join(map(_first, required))
        raise NoHeader(f"{path}:{number}: the header has no column {', '.join(missing)}; it needs {needed}")
    return number, delimiter, header
