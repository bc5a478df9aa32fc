"""The files that typed dialogues come in, each read as who said what."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_cot.corpora.formats import columns
from espnet_cot.corpora.formats.delimited import NoHeader, parse_table
from espnet_cot.corpora.formats.json_lines import json_values
from espnet_cot.corpora.problems import Problems

# The names of keys and columns, as in `columns`. The first four of MESSAGES are those of chat JSONL, ShareGPT,
# Taskmaster and Topical-Chat.
MESSAGES = "messages|conversations|utterances|content|conversation|turns|dialogue|dialog"
NAME = f"{columns.CONVERSATION}|chat id|session id|id"
SPEAKER = "role|from|speaker|speaker name|speaker id|author|sender|agent"
TEXT = "text|content|value|message|utterance"
PLACE = f"{columns.TURN}|index"
ASKED = "user|customer|human|question|prompt|user message|user text"
ANSWERED = "assistant|agent|bot|answer|response|completion|reply|assistant message|agent text"

TABLES = (".csv", ".tsv", ".xlsx")  # the last is refused, with the remedy
SUFFIXES = (".jsonl", ".json", ".ndjson", ".jsonl.gz", ".json.gz", *TABLES)
ORDERED_ITEM = re.compile(r'"menu_item_id": ?"([^"]+?)-\d+"')  # in Taskmaster-4's calls to its coffee bar

Located = tuple[str, Any]  # a record, after its place in its file


@dataclass(frozen=True)
class Message:
    speaker: str
    text: str
    needed_word: str | None = None  # that replies should hold, from this message on


@dataclass(frozen=True)
class Dialogue:
    where: str
    name: str | None
    messages: list[Message]


def parse_dialogues(path: Path, problems: Problems) -> Iterator[Dialogue]:
    """A record is a whole dialogue or, as a table's row is, a message or an exchange of one."""
    is_table = path.suffix.lower() in TABLES
    records = _table_rows(path, problems) if is_table else [r for value in json_values(path) for r in _records(*value)]
    for where, record in _gathered(records) if records and _is_row(records[0][1]) else records:
        try:
            yield _dialogue(where, record)
        except ValueError as error:
            problems.fault(where, "unreadable dialogue", error)


def _table_rows(path: Path, problems: Problems) -> list[Located]:
    try:
        return list(parse_table(path, (ASKED, ANSWERED), (NAME, PLACE), problems))
    except NoHeader:
        return list(parse_table(path, (NAME, SPEAKER, TEXT), (PLACE,), problems))


def _records(where: str, value: Any) -> list[Located]:
    """A JSON object may hold many: by their names, or wrapped, as in {"version": 1, "data": [...]}."""
    if not isinstance(value, dict) or _messages_of(value) or _is_row(value):
        return [(where, value)]
    if value and all(map(_messages_of, value.values())):
        return [(f"{where}: {name}", {"id": name, "messages": _messages_of(each)}) for name, each in value.items()]
    if len(lists := [each for each in value.values() if isinstance(each, list)]) == 1 and lists[0]:
        return [(f"{where}: entry {number}", each) for number, each in enumerate(lists[0], 1)]
    return [(where, value)]


def _gathered(rows: list[Located]) -> Iterator[Located]:
    """Rows as whole dialogues. Where none is named, messages are all of one, and each exchange stands alone."""
    groups: dict[str | int | None, list[Located]] = {}
    name = None
    for number, (where, row) in enumerate(rows):
        name = _text(row, NAME) or name  # a spreadsheet's merged cell is saved in its first row alone
        groups.setdefault(number if name is None and _is_exchange(row) else name, []).append((where, row))
    for key, group in groups.items():
        if all(re.fullmatch(r"\d{1,9}(\.0+)?", _text(row, PLACE)) for _, row in group):
            group.sort(key=lambda located: float(_text(located[1], PLACE)))
        messages = [message for _, row in group for message in _as_messages(row)]
        yield group[0][0], {"id": key if isinstance(key, str) else None, "messages": messages}


def _dialogue(where: str, record: Any) -> Dialogue:
    if not (messages := _messages_of(record)):
        raise ValueError('expected a list such as "messages": [{"role": "user", "content": "Hello"}, ...]')
    said = [_message(message) for item in messages for message in _as_messages(item)]
    return Dialogue(where, _text(record, NAME) or None, said)


def _messages_of(record: Any) -> list[Any]:
    candidates = [_value(record, name, list) for name in MESSAGES.split("|")] if isinstance(record, dict) else [record]
    return next((each for each in candidates if isinstance(each, list) and any(map(_is_row, each))), [])


def _is_row(record: Any) -> bool:
    return (_value(record, SPEAKER, str | int) is not None or _is_exchange(record)) and not _messages_of(record)


def _is_exchange(record: Any) -> bool:
    return _value(record, ASKED, str) is not None and _value(record, ANSWERED, str) is not None


def _as_messages(row: Any) -> list[Any]:
    sides = {"user": ASKED, "assistant": ANSWERED}
    return [{"role": role, "text": _text(row, names)} for role, names in sides.items()] if _is_exchange(row) else [row]


def _message(record: Any) -> Message:
    if not (speaker := _text(record, SPEAKER)):
        raise ValueError(f"{json.dumps(record)[:60]} has no role or speaker")
    if _value(record, f"{TEXT}|tool calls|function call", object) is None and "content" not in record:
        raise ValueError(f"a message of {speaker} has no content or text")
    # Among its parts may be pictures, and calls of tools.
    parts = (part if isinstance(part, str) else _text(part, "text") for part in _value(record, TEXT, list) or ())
    notes = _value(record, "annotations", list) or ()
    ordered = ORDERED_ITEM.search(" ".join(_text(note, "value") for note in notes if _text(note, "name") == "request"))
    needed_word = _text(record, "needed word") or (ordered and ordered[1].replace("-", " ").strip().lower())
    return Message(speaker, _text(record, TEXT) or " ".join(parts), needed_word)


def _value(record: Any, names: str, kinds: Any) -> Any:
    """The first of that kind under one of these names, however they are spelt."""
    values = {columns.plain_key(key): value for key, value in record.items()} if isinstance(record, dict) else {}
    found = (values.get(columns.plain_key(name)) for name in names.split("|"))
    return next((value for value in found if value is not None and isinstance(value, kinds)), None)


def _text(record: Any, names: str) -> str:
    return "" if (value := _value(record, names, str | int | float)) is None else str(value)
