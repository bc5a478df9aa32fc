"""One table, with a row per utterance and paths relative to it: CSV, TSV, or JSON records such as NeMo's."""

import itertools
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats import columns
from espnet_cot.corpora.formats.entries import Spellings, channel_numbers
from espnet_cot.corpora.formats.timed_table import Table, Times, parse_rows
from espnet_cot.corpora.ledger import END_OF_FILE, Audio, Ledger, Row
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import typed_path

REQUIRED = (columns.AUDIO, columns.TEXT)
TIMES = (columns.START, columns.END, columns.DURATION)
OPTIONAL = (*TIMES, f"{columns.SPEAKER}|role", columns.CONVERSATION, columns.TURN, columns.CHANNEL, "role")


def read_table(source: Path, ledger: Ledger) -> None:
    if source.is_dir():
        raise UserError(f"{source}: is a folder; name the CSV or TSV file")
    table = parse_utterances(source, ledger.settings.texts, ledger.problems)
    folder = source.parent.absolute()
    paths = {cell: typed_path(cell, [folder]) for cell in {cells["audio"] for _, cells in table}}
    ledger.add_all(table_rows(table, paths, folder, ledger))


def parse_utterances(path: Path, texts: list[str], problems: Problems) -> Table:
    table = parse_rows(path, (*REQUIRED, *texts), OPTIONAL, problems)
    has_clips = len(table) > 1 and len({cells["audio"] for _, cells in table}) == len(table)
    if has_clips and "turn" in table[0][1] and "conversation" not in table[0][1]:
        raise UserError(f"{path}: has a file per turn, so it needs a column conversation to tell which belong together")
    return table


def table_rows(table: Table, paths: Mapping[str, Path], folder: Path, ledger: Ledger) -> dict[str, list[Row]]:
    """By conversation. `paths` holds the file of each cell of the column `audio`."""
    # A recording is named after its path from the table, so that no other row can change its name.
    audio = {cell: Audio.file(_less_suffix(os.path.relpath(path, folder)), path) for cell, path in paths.items()}
    endings = _shortest_endings({each.source.source for each in audio.values()})
    channels = channel_numbers(cells.get("channel") for _, cells in table)
    uses, times = Counter(audio[cells["audio"]] for _, cells in table), Times(table)
    conversations = Spellings(cells.get("conversation") for _, cells in table)
    speakers = Spellings(cells.get("speaker") for _, cells in table)
    calls: dict[str, list[tuple[float, Row]]] = defaultdict(list)
    for where, cells in table:
        recording = audio[cells["audio"]]
        try:
            if empty := [column for column in ("audio", "conversation") if cells.get(column) == ""]:
                raise ValueError(f"its {empty[0]} is empty")
            is_whole_file = uses[recording] == 1 and not (cells.get("start") or cells.get("end"))
            start, end = (0.0, END_OF_FILE) if is_whole_file else times(cells)
            if uses[recording] > 1 and (math.isnan(start) or ("end" in cells and math.isnan(end))):
                raise ValueError("it needs a start and an end, for its audio has other rows too")
            turn = _turn(cells.get("turn", "0")) if uses[recording] == 1 else 0
        except ValueError as error:
            ledger.problems.fault(where, "unreadable row", error)
            continue
        call = conversations(cells["conversation"]) if "conversation" in cells else recording.name
        speaker, custom = (
            speakers(cells.get("speaker", "")),
            {name: cells[name] for name in ledger.settings.texts},
        )
        if speaker:  # "agent" may be another person in every call
            custom = {"role": cells.get("role") or speaker, "voice": f"{call}/{speaker}"} | custom
        if "conversation" not in cells and (ending := endings[recording.source.source]) != call:
            custom["drawn_as"] = ledger.prefix + ending
        span = 0.0 if math.isnan(start) else start, END_OF_FILE if math.isnan(end) else end
        row = Row(where, recording, channels[cells.get("channel")], speaker, *span, cells["text"], custom)
        row.is_rough = math.isnan(end) and uses[recording] > 1
        calls[call].append((turn, row))
    return {call: _in_order([row for _, row in sorted(rows, key=lambda pair: pair[0])]) for call, rows in calls.items()}


def _turn(typed: str) -> float:
    """The last number in it, as in `3`, `3.0` and `call7_turn3`."""
    if not (numbers := re.findall(r"\d+(?:\.\d+)?", typed)):
        raise ValueError(f"its turn, {typed!r}, is not a number")
    return float(numbers[-1])


def _in_order(rows: list[Row]) -> list[Row]:
    """Each file's rows by their starts. One that has no end lasts until the next."""
    places = {audio: place for place, audio in enumerate(dict.fromkeys(row.audio for row in rows))}
    rows = sorted(rows, key=lambda row: (places[row.audio], row.start))
    for row, following in itertools.pairwise(rows):
        if row.is_rough and following.audio == row.audio:
            row.end = following.start
    return rows


def _less_suffix(path: str) -> str:
    return os.path.splitext(path)[0]  # noqa: PTH122


def _shortest_endings(paths: set[str]) -> dict[str, str]:
    """For each file, as few parts of its path as tell it from the others. These hold wherever the table lies."""
    parts = {path: Path(_less_suffix(path)).parts for path in paths}
    endings = {path: ["/".join(its[-count:]) for count in range(1, len(its) + 1)] for path, its in parts.items()}
    uses = Counter(ending for choices in endings.values() for ending in choices)
    return {path: next((each for each in choices if uses[each] == 1), choices[0]) for path, choices in endings.items()}
