"""What every transcript format comes down to, and the values that people type into them."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.noise_tags import without_tags

LONGEST_UTTERANCE = 15.0  # seconds; words that run on without a pause are cut here, so that turns can be capped
SENTENCE_END = re.compile(r"[.?!\u2026\u3002\uff01\uff1f]\W{0,2}$")
SIDE_NAME = re.compile(
    r"[ablr]|left|right|ch(?:annel)?[ _]?\d|in|out|rx|tx|local|remote"
    r"|agent|assistant|operator|caller|callee|customer|client|user|doctor|patient",
    re.IGNORECASE,
)
SIDES = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(-?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?)", re.IGNORECASE)
TIME_UNIT = re.compile(r" ?(?:(ms|msec)|s|secs?|seconds)$", re.IGNORECASE)
GROUPED = re.compile(r"(\d{1,3})(?:,(\d{3}\.\d+)|\.(\d{3},\d+)|[ '\xa0\u202f](\d{3}(?:[.,]\d+)?))")


class Unusable(UserError):
    """A file that may well be a transcript, but not one with words and times that we can find."""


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
    is_caption: bool = False  # it may stop in mid-sentence, and names its speaker only at a change
    is_rough: bool = False  # its times are good to a second, and the audio must tell the rest
    words: tuple["Entry", ...] = ()  # of a segment, where they have times


def seconds(typed: str) -> float:
    """62.5, 62,5, 1:02.5, 00:01:02,500 and 62500 ms are the same time."""
    text, per_second = unicodedata.normalize("NFKC", typed).strip(), 1
    if unit := TIME_UNIT.search(text):
        text, per_second = text[: unit.start()], 1000 if unit[1] else 1
    if grouped := GROUPED.fullmatch(text):
        text = "".join(filter(None, grouped.groups()))
    if not (match := TIME.fullmatch(text)):
        raise ValueError(f"{typed!r} is not a time; write seconds, or m:ss, or h:mm:ss")
    hours, minutes, rest = int(match[1] or 0), int(match[2] or 0), float(match[3].replace(",", "."))
    if (match[2] and not 0 <= rest < 60) or (match[1] and minutes >= 60):
        raise ValueError(f"{typed!r} is not a time; minutes and seconds end at 59")
    return round(3600 * hours + 60 * minutes + rest / per_second, 8)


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
    """`Agent`, `agent` and `agent.` are one name. It keeps its commonest and plainest spelling, or else its first."""

    def __init__(self, labels: Iterable[str | None] = ()) -> None:
        self._chosen: dict[str, str] = {}
        uses = Counter(filter(None, labels))
        for label in sorted(uses, key=lambda each: (-uses[each], len(each.encode(errors="replace")), each.isupper())):
            self(label)

    def __call__(self, label: str) -> str:
        return self._chosen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".: "), label)


def with_ends(entries: list[Entry]) -> list[Entry]:
    """An entry whose end is NaN lasts until the next starts; one whose start is, from its channel's last end."""
    whole, latest_ends = [], dict[str | None, float]()
    for index, entry in enumerate(entries, 1):
        if math.isnan(entry.start):
            entry = replace(entry, start=latest_ends.get(entry.channel, 0.0), is_rough=True)
        if math.isnan(entry.end):
            following = entries[index].start if index < len(entries) else math.inf
            entry = replace(entry, end=following if following >= entry.start else entry.start, is_rough=True)
        latest_ends[entry.channel] = entry.end
        whole.append(entry)
    return whole


def join_words(entries: Iterable[Entry], pause: float) -> list[Entry]:
    """In order of time, with each speaker's timed words joined into utterances, and captions into sentences."""
    utterances: list[Entry] = []
    latest: dict[tuple[str | None, str | None], int] = {}
    for entry in sorted(entries, key=lambda entry: entry.start):
        if entry.is_word and not without_tags(entry.text):
            continue
        side = entry.speaker, entry.channel
        if side in latest and _runs_on(last := utterances[latest[side]], entry, pause):
            utterances[latest[side]] = replace(last, end=max(last.end, entry.end), text=f"{last.text} {entry.text}")
        else:
            latest[side] = len(utterances)
            utterances.append(entry)
    return utterances


def _runs_on(last: Entry, entry: Entry, pause: float) -> bool:
    if entry.start - last.end > pause or entry.end - last.start > LONGEST_UTTERANCE:
        return False
    if last.is_caption and entry.is_caption and entry.start < entry.end:
        return not SENTENCE_END.search(without_tags(last.text))
    return last.is_word and entry.is_word


def shared_out(whole: Entry, parts: list[tuple[str | None, str]]) -> list[Entry]:
    """An entry for each speaker and text, with a share of the time that goes by its length."""
    if len(parts) < 2:
        return [replace(whole, speaker=speaker, text=text) for speaker, text in parts]
    lengths = list(itertools.accumulate((len(text) + 1 for _, text in parts), initial=0))
    times = [round(whole.start + (whole.end - whole.start) * length / lengths[-1], 3) for length in lengths]
    return [
        replace(whole, speaker=speaker, text=text, start=start, end=end, is_rough=True)
        for (speaker, text), (start, end) in zip(parts, itertools.pairwise(times), strict=True)
    ]


def covered_share(entries: Iterable[Entry], others: Iterable[Entry]) -> float:
    """The share of the entries' time during which one of the others speaks."""
    events = sorted(
        (time, group, step)
        for group, members in enumerate((entries, others))
        for entry in members
        if entry.start < entry.end < math.inf
        for time, step in ((entry.start, 1), (entry.end, -1))
    )
    speaking, total, covered = [0, 0], 0.0, 0.0
    for (time, group, step), (following, _, _) in itertools.pairwise(events):
        speaking[group] += step
        total += (following - time) * bool(speaking[0])
        covered += (following - time) * all(speaking)
    return covered / total if total else 0.0
