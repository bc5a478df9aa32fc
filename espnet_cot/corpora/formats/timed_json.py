"""JSON: a list of timed words or segments, bare or under a key such as `segments` or `words`."""

from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.entries import Entry, seconds
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.records import read_json


def parse_json(path: Path, problems: Problems) -> list[Entry]:
    items = read_json(path)
    if isinstance(items, dict):
        lists = _by_plain_key(items)
        items = lists.get("segments", lists.get("words", next(filter(_is_timed, lists.values()), None)))
        if items is None and not lists.keys() & {"start", "word", "text"}:
            problems.skip(path, "not a transcript")  # such as a call's metadata
            return []
    if not isinstance(items, list):
        raise UserError(f"{path}: expected a list of objects with speaker, word or text, start and end")
    entries = []
    for number, item in enumerate(items, 1):
        where = f"{path}: entry {number}"
        try:
            entries.append(_entry(where, _by_plain_key(item) if isinstance(item, dict) else {}))
        except ValueError as error:
            problems.fault(where, "unreadable row", error)
    return entries


def _is_timed(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and "start" in str(item.keys()).lower() for item in value
    )


def _by_plain_key(item: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in item.items() if value is not None}


def _entry(where: str, values: dict[str, Any]) -> Entry:
    text_key = "word" if "word" in values else "text"
    if missing := [key for key in (text_key, "start", "end") if key not in values]:
        raise ValueError(f"it has no {missing[0]}")
    start, end = seconds(str(values["start"])), seconds(str(values["end"]))
    if text_key == "word" and not 0 <= start <= end:  # joining would hide it
        raise ValueError(f"reversed times, {start:g} to {end:g} s")
    speaker, channel = (str(values[key]).strip() or None if key in values else None for key in ("speaker", "channel"))
    return Entry(where, speaker, start, end, str(values[text_key]), channel, is_word=text_key == "word")
