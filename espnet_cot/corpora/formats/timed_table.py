"""Rows with times: a CSV or TSV file, or JSON records with the same keys, as in NeMo's manifests."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from espnet_cot.corpora.formats import columns
from espnet_cot.corpora.formats.delimited import NoHeader, parse_table
from espnet_cot.corpora.formats.entries import Entry, Unusable, seconds, with_ends
from espnet_cot.corpora.formats.json_lines import json_values
from espnet_cot.corpora.formats.json_paths import text_at, with_plain_keys
from espnet_cot.corpora.problems import Problems

Table = list[tuple[str, dict[str, str]]]  # each row's place, and its cells by column
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz")
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")


def parse_rows(path: Path, required: Sequence[str], optional: Sequence[str], problems: Problems) -> Table:
    if path.suffix.lower() not in JSON_SUFFIXES:
        return list(parse_table(path, required, optional, problems))
    names = {each.partition("|")[0]: each for each in (*required, *optional)}
    records = [(where, with_plain_keys(value)) for where, value in json_values(path)]
    rows = [(where, {name: text_at(record, each) for name, each in names.items()}) for where, record in records]
    present = {name for _, cells in rows for name, cell in cells.items() if cell is not None}
    if missing := [name for name, each in names.items() if each in required and name not in present]:
        raise NoHeader(f"{path}: its records have no {', '.join(missing)}")
    return [(where, {name: (cells[name] or "").strip() for name in present}) for where, cells in rows]


class Times:
    """Reads a table's times. One that is not given is NaN."""

    def __init__(self, table: Table) -> None:
        typed = (cells.get(column, "") for _, cells in table for column in ("start", "end", "duration"))
        numbers = (time.removesuffix(" ms") for time in typed)
        decimals = (re.search(r"([.,])\d+$", number) for number in numbers if not MAYBE_THOUSANDS.fullmatch(number))
        self._decimal_marks = {match[1] for match in decimals if match}

    def __call__(self, cells: dict[str, str]) -> tuple[float, float]:
        start, end = self._time(cells.get("start")), self._time(cells.get("end"))
        if math.isnan(end) and cells.get("duration"):
            start = 0.0 if math.isnan(start) else start
            end = round(start + self._time(cells["duration"]), 8)
        return start, end

    def _time(self, typed: str | None) -> float:
        if not typed:
            return math.nan
        match = MAYBE_THOUSANDS.fullmatch(typed.removesuffix(" ms"))
        if match and match[1] not in self._decimal_marks:
            if typed.endswith(" ms"):  # nobody times speech to the microsecond
                return seconds(typed.replace(match[1], ""))
            if self._decimal_marks:
                raise ValueError(
                    f"{typed!r} is ambiguous, for other times have another decimal mark; leave out thousands marks"
                )
        return seconds(typed)


def parse_timed_table(path: Path, problems: Problems) -> list[Entry]:
    """One call's table, beside its audio."""
    optional = (columns.ANY_END, columns.DURATION, f"{columns.SPEAKER}|role", columns.CHANNEL)
    try:
        table = parse_rows(path, (columns.TEXT, columns.ANY_START), optional, problems)
    except NoHeader as error:
        raise Unusable(str(error)) from None
    entries, times = [], Times(table)
    are_words = len(table) > 7 and all(len(cells["text"].split()) < 2 for _, cells in table)
    for where, cells in table:
        try:
            if not cells["start"]:
                raise ValueError("its start is empty")
            speaker, channel = cells.get("speaker") or None, cells.get("channel") or None
            entries.append(Entry(where, speaker, *times(cells), cells["text"], channel, is_word=are_words))
        except ValueError as error:
            problems.fault(where, "unreadable row", error)
    return with_ends(entries)
