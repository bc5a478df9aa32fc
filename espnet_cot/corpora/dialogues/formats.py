"""The files that typed dialogues come in, each read as who said what."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.delimited import parse_table
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.records import Record, parse_json
from espnet_cot.files.search import numbered_lines, read_text

# What each thing is called, as a key or as a column, the likeliest first. The first four of MESSAGES are those of
# chat JSONL, ShareGPT, Taskmaster and Topical-Chat.
MESSAGES = ("messages", "conversations", "utterances", "content", "conversation", "turns", "dialogue", "dialog")
NAME = ("conversation_id", "dialogue_id", "dialog_id", "chat_id", "session_id", "conversation", "dialogue", "id")
SPEAKER = ("role", "from", "speaker", "agent", "author", "sender")
TEXT = ("content", "value", "text", "message", "utterance")
PLACE = ("turn", "turn_id", "turn_number", "index")
PAIRS = (
    ("user", "assistant"),
    ("user", "agent"),
    ("customer", "agent"),
    ("question", "answer"),
    ("prompt", "response"),
)

ORDERED_ITEM = re.compile(r'"menu_item_id": ?"([^"]+?)-\d+"')  # in Taskmaster-4's calls to its coffee bar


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


def parse_json_dialogues(path: Path, problems: Problems) -> Iterator[Dialogue]:
    for where, document in _documents(path, problems):
        for place, name, record in _records(document):
            try:
                yield _dialogue(f"{where}{place}", name, record)
            except ValueError as error:
                problems.fault(f"{where}{place}", "unreadable dialogue", error)


def parse_table_dialogues(path: Path, problems: Problems) -> Iterator[Dialogue]:
    """A row is a message or, in two columns such as `user` and `assistant`, an exchange."""
    columns, rows = _table(path, problems)
    groups: dict[str, list[tuple[str, dict[str, str]]]] = {}
    name = ""
    for where, cells in rows:
        # A spreadsheet's merged cell is saved in its first row alone.
        name = _first(cells, NAME, str) or (name if cells.keys() & NAME else "")
        groups.setdefault(name or (where if len(columns) == 2 else ""), []).append((where, cells))
    if len(columns) == 1 and rows and not rows[0][1].keys() & SPEAKER:
        raise UserError(f"{path}: the header has no column for who speaks; name one speaker or role")
    if len(columns) == 1 and rows and not rows[0][1].keys() & NAME:
        raise UserError(f"{path}: the header has no column that tells the dialogues apart; name one conversation")
    for name, group in groups.items():
        if len(columns) == 1 and all(len(_first(cells, NAME, str) or "") for _, cells in group) and len(group) == 1:
            problems.fault(group[0][0], "unreadable dialogue", f"no other row is of the conversation {name}")
            continue
        places = [_first(cells, PLACE, str) or "" for _, cells in group]
        if all(re.fullmatch(r"\d{1,9}(\.0+)?", place) for place in places):
            group = [row for _, row in sorted(zip(map(float, places), group, strict=True), key=lambda pair: pair[0])]
        messages = [
            Message(column if len(columns) == 2 else _first(cells, SPEAKER, str) or "", cells[column])
            for _, cells in group
            for column in columns
        ]
        yield Dialogue(group[0][0], name if name != group[0][0] else None, messages)


PARSERS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), parse_json_dialogues),
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), parse_table_dialogues),  # the last is refused, with the remedy
}


def _documents(path: Path, problems: Problems) -> Iterator[tuple[str, Any]]:
    """The whole file or, if its first line is JSON on its own, each line: either kind goes by either suffix."""
    lines = numbered_lines(path, text := read_text(path))
    if not any(line.startswith("{") and line.endswith("}") for _, line in lines[:1]):
        yield from [(str(path), parse_json(text, path))] if lines else ()
        return
    for where, line in lines:
        try:
            yield where, parse_json(line, path)
        except UserError as error:
            problems.fault(where, "unreadable dialogue", str(error).rpartition(": ")[2])


def _records(document: Any) -> Iterator[tuple[str, str | None, Any]]:
    """A document is one dialogue, a list of them, or a mapping from their names. Each comes after its place in it."""
    if isinstance(document, list) and not _are_messages(document):
        yield from ((f" #{number}", None, record) for number, record in enumerate(document, 1))
    elif not isinstance(document, dict) or _messages_of(document) is not None:
        yield "", None, document
    elif len(lists := [each for each in document.values() if isinstance(each, list)]) == 1 and not _are_messages(
        *lists
    ):
        yield from _records(*lists)  # wrapped, as in {"version": 1, "data": [...]}
    elif document and all(isinstance(each, dict | list) for each in document.values()):
        yield from ((f" {name}", name, record) for name, record in document.items())
    else:
        yield "", None, document


def _are_messages(items: Any) -> bool:
    return isinstance(items, list) and any(
        isinstance(each, dict) and _first(each, SPEAKER, str | int) is not None for each in items[:2]
    )


def _messages_of(record: Any) -> list[Any] | None:
    candidates = [record.get(key) for key in MESSAGES] if isinstance(record, dict) else [record]
    return next(filter(_are_messages, candidates), None)


def _dialogue(where: str, name: str | None, record: Any) -> Dialogue:
    if (messages := _messages_of(record)) is None:
        raise ValueError('expected a list such as "messages": [{"role": "user", "content": "Hello"}, ...]')
    own_name = _first(record, NAME, str | int) if isinstance(record, dict) else None
    return Dialogue(where, name or (None if own_name is None else str(own_name)), list(map(_message, messages)))


def _message(record: Any) -> Message:
    if not isinstance(record, dict) or (speaker := _first(record, SPEAKER, str | int)) is None:
        raise ValueError(f"{json.dumps(record)[:60]} has no role or speaker")
    if not record.keys() & {*TEXT, "tool_calls", "function_call"}:
        raise ValueError(f"a message of {speaker} has no content or text")
    text = _first(record, TEXT, str | int | float | list)
    if isinstance(text, list):  # of parts, among which may be pictures and calls of tools
        parts = (part.get("text") if isinstance(part, dict) else part for part in text)
        text = " ".join(part for part in parts if isinstance(part, str))
    needed_word = _first(record, ("needed_word",), str) or _ordered_item(record)
    return Message(str(speaker), "" if text is None else str(text), needed_word)


def _ordered_item(message: Record) -> str | None:
    notes = _first(message, ("annotations",), list) or []
    requests = " ".join(
        str(note.get("value")) for note in notes if isinstance(note, dict) and note.get("name") == "request"
    )
    return item[1].replace("-", " ").strip().lower() if (item := ORDERED_ITEM.search(requests)) else None


def _first(record: Record, keys: tuple[str, ...], kinds: Any) -> Any:
    return next((record[key] for key in keys if isinstance(record.get(key), kinds)), None)


def _table(path: Path, problems: Problems) -> tuple[tuple[str, ...], list[tuple[str, dict[str, str]]]]:
    """The columns that hold text, and the rows."""
    for columns in (*((name,) for name in TEXT), *PAIRS):
        try:
            return columns, list(parse_table(path, columns, (*NAME, *SPEAKER, *PLACE), problems))
        except UserError as error:
            if "has no column" not in str(error):
                raise
    raise UserError(f"{path}: the header needs the columns conversation, speaker and text, or user and assistant")
