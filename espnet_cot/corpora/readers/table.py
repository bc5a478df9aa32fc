"""One CSV or TSV file, with a row per utterance and paths relative to it."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.delimited import parse_table
from espnet_cot.corpora.formats.entries import Spellings, channel_numbers, seconds
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.files.search import typed_path

REQUIRED = ("audio", "speaker", "start", "end", "text")
OPTIONAL = ("conversation", "channel", "role")
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def read_table(source: Path, ledger: Ledger) -> None:
    if source.is_dir():
        raise UserError(f"{source}: is a folder; name the CSV or TSV file")
    texts, calls = ledger.settings.texts, defaultdict(list)
    table = list(parse_table(source, (*REQUIRED, *texts), OPTIONAL, ledger.problems))
    audio = _audio({cells["audio"] for _, cells in table}, source.parent.absolute())
    endings = _shortest_endings({each.source.source for each in audio.values()})
    channels = channel_numbers(cells.get("channel") for _, cells in table)
    times = (cells[column] for _, cells in table for column in ("start", "end"))
    decimal_marks = {
        match[1] for time in times if not MAYBE_THOUSANDS.fullmatch(time) and (match := re.search(r"([.,])\d+$", time))
    }
    spellings: dict[str, Spellings] = defaultdict(Spellings)
    for where, cells in table:
        try:
            if empty := [column for column in ("audio", "speaker", "conversation") if cells.get(column) == ""]:
                raise ValueError(f"its {empty[0]} is empty")
            start, end = (_time(cells[column], decimal_marks) for column in ("start", "end"))
        except ValueError as error:
            ledger.problems.fault(where, "unreadable row", error)
            continue
        recording = audio[cells["audio"]]
        call = cells.get("conversation", recording.name)
        speaker = spellings[call](cells["speaker"])
        # "agent" may be another person in every call.
        custom = {"role": cells.get("role") or speaker, "voice": f"{call}/{speaker}"} | {
            name: cells[name] for name in texts
        }
        if "conversation" not in cells and (ending := endings[recording.source.source]) != call:
            custom["drawn_as"] = ledger.prefix + ending
        calls[call].append(
            Row(where, recording, channels[cells.get("channel")], speaker, start, end, cells["text"], custom)
        )
    for call, rows in sorted(calls.items()):
        ledger.add(call, sorted(rows, key=lambda row: row.start))


def _time(typed: str, decimal_marks: set[str]) -> float:
    if (match := MAYBE_THOUSANDS.fullmatch(typed)) and decimal_marks and match[1] not in decimal_marks:
        raise ValueError(
            f"{typed!r} is ambiguous, for other times have another decimal mark; leave out thousands marks"
        )
    return seconds(typed)


def _shortest_endings(paths: set[str]) -> dict[str, str]:
    """For each file, as few parts of its path as tell it from the others. These hold wherever the table lies."""
    parts = {path: Path(os.path.splitext(path)[0]).parts for path in paths}  # noqa: PTH122
    endings = {path: ["/".join(own[-count:]) for count in range(1, len(own) + 1)] for path, own in parts.items()}
    uses = Counter(ending for own in endings.values() for ending in own)
    return {path: next((each for each in own if uses[each] == 1), own[0]) for path, own in endings.items()}


def _audio(cells: set[str], folder: Path) -> dict[str, Audio]:
    """A recording is named after its path from the table, so that no other row can change its name."""
    paths = {cell: typed_path(cell, [folder]) for cell in cells}
    names = {cell: os.path.splitext(os.path.relpath(path, folder))[0] for cell, path in paths.items()}  # noqa: PTH122
    return {cell: Audio.file(names[cell], path) for cell, path in paths.items()}
