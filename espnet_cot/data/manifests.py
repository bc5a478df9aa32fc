"""Utterances and exchanges, stored as Lhotse manifests."""

import gzip
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from espnet_cot.files.atomic import replacing_file
from espnet_cot.files.digests import OUT_OF_REACH, file_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import Record

RECORDINGS = "recordings.jsonl.gz"
SUPERVISIONS = "supervisions.jsonl.gz"
EXCHANGES = "exchanges.jsonl.gz"
UNSPOKEN = "unspoken.jsonl.gz"  # of typed dialogues: those for training that were not spoken, as roles and texts
# The strings of `custom` that are not text.
LABELS = {"role", "set", "subset", "corpus", "voice", "model_labelled", "needed_word", "drawn_as"}


@dataclass(frozen=True, slots=True)
class Utterance:
    """A stretch of one speaker on one channel: a Lhotse supervision. A turn is one or more, merged."""

    id: str
    conversation: str
    recording: str
    channel: int
    speaker: str
    start: float
    end: float
    text: str
    custom: Mapping[str, Any] = field(default_factory=dict)  # LABELS, and texts for a user's own chains

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def clock_shift(self) -> float:
        """From its file's clock to its conversation's, where each side has a file that starts in its own time."""
        return self.custom.get("clock_shift", 0.0)

    @property
    def voice(self) -> str:
        """Who speaks, for certain. A corpus's speaker label may stand for another person in each call."""
        return self.custom.get("voice", self.speaker)

    @property
    def drawn_as(self) -> str:
        """The name by which its conversation is dealt to a set, where the id depends on where a table lies."""
        return self.custom.get("drawn_as", self.conversation)

    def overlaps(self, other: "Utterance") -> bool:
        return self.recording == other.recording and self.start < other.end and other.start < self.end

    @property
    def texts(self) -> list[str]:
        return [
            self.text,
            *(value for key, value in self.custom.items() if key not in LABELS and isinstance(value, str)),
        ]

    def to_supervision(self) -> Record:
        return {
            "id": self.id,
            "recording_id": self.recording,
            "start": self.start,
            "duration": round(self.duration, 8),
            "channel": self.channel,
            "text": self.text,
            "speaker": self.speaker,
            "custom": {"conversation": self.conversation, **self.custom},
        }

    @classmethod
    def from_supervision(cls, record: Record) -> "Utterance":
        # Interned, because millions of utterances repeat a few thousand names.
        custom = {sys.intern(key): value for key, value in record["custom"].items()}
        return cls(
            id=record["id"],
            conversation=sys.intern(custom.pop("conversation")),
            recording=sys.intern(record["recording_id"]),
            channel=record["channel"],
            speaker=sys.intern(record["speaker"]),
            start=record["start"],
            end=round(record["start"] + record["duration"], 8),
            text=record["text"],
            custom=custom,
        )


@dataclass(frozen=True, slots=True)
class Exchange:
    id: str
    turn: Utterance
    reply: Utterance
    place: int = field(default=0, compare=False)  # in its set, where a conversation's exchanges are in order


def write_manifest(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    # No name or time in the gzip header, so that equal content gives equal bytes.
    with (
        replacing_file(path) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", compresslevel=3, fileobj=raw, mtime=0) as file,
    ):
        file.writelines(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


def read_manifest(path: Path) -> Iterator[Record]:
    with gzip.open(path) as lines:
        yield from map(json.loads, lines)


def recording_digests(folder: Path) -> dict[str, str]:
    """By id: of its file's content, or of the command that gives it."""
    digests = {}
    for recording in read_manifest(folder / RECORDINGS):
        [source] = recording["sources"]
        if source["type"] != "file":
            digests[recording["id"]] = fingerprint(source["source"])
        else:
            digests[recording["id"]] = file_digest(path) if (path := Path(source["source"])).is_file() else OUT_OF_REACH
    return digests


def audio_digest(folder: Path) -> str:
    """Changes when a file that the recordings name does, and not when it only moves."""
    digests = recording_digests(folder)
    return OUT_OF_REACH if OUT_OF_REACH in digests.values() else fingerprint(digests)


def write_utterances(folder: Path, utterances: Iterable[Utterance]) -> None:
    write_manifest(folder / SUPERVISIONS, (utterance.to_supervision() for utterance in utterances))


def read_utterances(folder: Path) -> Iterator[Utterance]:
    return map(Utterance.from_supervision, read_manifest(folder / SUPERVISIONS))


def by_conversation(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    groups: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(utterance.conversation, []).append(utterance)
    return groups


def turns_of(exchanges: Iterable[Exchange]) -> list[Utterance]:
    """Each turn once, though most are the reply of one exchange and the input of the next."""
    return list({turn.id: turn for exchange in exchanges for turn in (exchange.turn, exchange.reply)}.values())


def write_exchanges(folder: Path, exchanges: list[Exchange]) -> None:
    write_utterances(folder, turns_of(exchanges))
    write_manifest(folder / EXCHANGES, ({"id": e.id, "turn": e.turn.id, "reply": e.reply.id} for e in exchanges))


def read_exchanges(folder: Path) -> list[Exchange]:
    turns = {turn.id: turn for turn in read_utterances(folder)}
    records = enumerate(read_manifest(folder / EXCHANGES))
    return [Exchange(each["id"], turns[each["turn"]], turns[each["reply"]], place) for place, each in records]
