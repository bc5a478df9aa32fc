"""What every transcript format comes down to, and the values that people type into them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

LONGEST_UTTERANCE = 15.0  # seconds; words that run on without a pause are cut here, so that turns can be capped
SIDES = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}
TIME = re.compile(
    r"(?:(?:(\d+):)?(\d+):)?(-?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?) ?(?:s|secs?)?", re.IGNORECASE
)
GROUPED = re.compile(r"(\d{1,3})(?:,(\d{3}\.\d+)|\.(\d{3},\d+)|[ '\xa0\u202f](\d{3}(?:[.,]\d+)?))")


@dataclass(frozen=True, slots=True)
class Entry:
    where: str
    speaker: str | None
    start: float
    end: float
    text: str
    channel: str | None = None  # as typed
    recording: str | None = None  # in formats that hold several
    is_word: bool = False


def seconds(typed: str) -> float:
    """62.5, 62,5, 1:02.5 and 00:01:02,500 are the same time."""
    text = typed.strip()
    if grouped := GROUPED.fullmatch(text):
        text = "".join(filter(None, grouped.groups()))
    if not (match := TIME.fullmatch(text)):
        raise ValueError(f"{typed!r} is not a time; write seconds, or m:ss, or h:mm:ss")
    hours, minutes, rest = int(match[1] or 0), int(match[2] or 0), float(match[3].replace(",", "."))
    if (match[2] and not 0 <= rest < 60) or (match[1] and minutes >= 60):
        raise ValueError(f"{typed!r} is not a time; minutes and seconds end at 59")
    return round(3600 * hours + 60 * minutes + rest, 8)


def channel_numbers(labels: Iterable[str | None]) -> dict[str | None, int | None]:
    """Channels from 0 for one file's labels. None where a label cannot tell: `agent`, or 1 with no 0 or 2."""
    plain = {label: re.sub(r"^(?:channel|ch)[ _]?|[.,]0+$", "", (label or "").strip().lower()) for label in set(labels)}
    numbers = {int(text) for text in plain.values() if text.isdecimal()}
    first = 0 if 0 in numbers else 1 if numbers - {1} else None
    return {
        label: int(text) - first if text.isdecimal() and first is not None else SIDES.get(text)
        for label, text in plain.items()
    }


class Spellings:
    """`Agent`, `agent` and `agent.` are one speaker, who keeps the first spelling."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, label: str) -> str:
        return self._first.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".: "), label)


def join_words(entries: Iterable[Entry], pause: float) -> list[Entry]:
    """In order of time, with each speaker's timed words joined into utterances."""
    joined: list[Entry] = []
    latest: dict[tuple[str | None, str | None], int] = {}
    spelt = Spellings()
    for typed in sorted(entries, key=lambda entry: entry.start):
        entry = replace(typed, speaker=typed.speaker and spelt(typed.speaker))
        side = entry.speaker, entry.channel
        last = joined[latest[side]] if side in latest else None
        runs_on = last is not None and entry.start - last.end <= pause and entry.end - last.start <= LONGEST_UTTERANCE
        if last and runs_on and last.is_word and entry.is_word:
            joined[latest[side]] = replace(last, end=max(last.end, entry.end), text=f"{last.text} {entry.text}")
        else:
            latest[side] = len(joined)
            joined.append(entry)
    return joined
