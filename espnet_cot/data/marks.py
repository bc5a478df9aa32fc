"""Hashes by which speech is known again under any name, so that none is both trained on and tested on."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import EXCHANGES, Exchange, Utterance, read_exchanges, recording_digests
from espnet_cot.files.fingerprints import seed_from

MARKS = "marks.npz"  # of a set
TRAINED_ON = "trained_on.npz"  # in a model folder
FORMAT = 1
FEWEST_WORDS = 8  # shorter exchanges are the same by chance

Hashes = npt.NDArray[np.uint64]


@dataclass(frozen=True)
class Marks:
    audio: Hashes  # for each turn: the content of its file, its channel and its start
    words: Hashes  # for each exchange: its texts and their lengths, which outlast a change of audio format
    speakers: Hashes

    @classmethod
    def of(cls, exchanges: Iterable[Exchange], recordings: Mapping[str, str]) -> "Marks":
        """`recordings` holds the digest of each."""
        audio, words, speakers = set(), set(), set()
        for each in exchanges:
            sides = each.turn, each.reply
            audio |= {(recordings[side.recording], side.channel, round(side.start, 3)) for side in sides}
            speakers |= {(side.speaker,) for side in sides}
            if each.turn is not each.reply and sum(len(side.text.split()) for side in sides) >= FEWEST_WORDS:
                words.add((*_said(each.turn), *_said(each.reply)))
        hashed = ([seed_from(*each) for each in column] for column in (audio, words, speakers))
        return cls(*(np.unique(np.array(column, np.uint64)) for column in hashed))

    @classmethod
    def union(cls, parts: Iterable["Marks"]) -> "Marks":
        columns = zip(*(vars(each).values() for each in (NO_MARKS, *parts)), strict=True)
        return cls(*(np.unique(np.concatenate(column)) for column in columns))

    def holds(self, conversation: "Marks") -> bool:
        """Any of its audio, or half of its exchanges."""
        shared_words = _shared(conversation.words, self.words)
        return bool(_shared(conversation.audio, self.audio)) or 2 * shared_words >= max(len(conversation.words), 1)

    def shared_speakers(self, other: "Marks") -> int:
        return _shared(self.speakers, other.speakers)

    def for_sharing(self) -> "Marks":
        """A guess at words or at a name could be checked against a hash. Only the audio itself gives its hash."""
        return Marks(self.audio, NO_MARKS.words, NO_MARKS.speakers)

    def write(self, path: Path) -> None:
        np.savez(path, format=FORMAT, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "Marks":
        """None are known of what was made before they were."""
        if not path.is_file():
            return NO_MARKS
        with np.load(path) as stored:
            if stored["format"] != FORMAT:
                raise UserError(f"{path}: has format {stored['format']}, and this release reads {FORMAT}; upgrade")
            return cls(stored["audio"], stored["words"], stored["speakers"])


NO_MARKS = Marks(*[np.zeros(0, np.uint64)] * 3)


def copies(marks: Mapping[str, Marks], sets: Mapping[str, str]) -> dict[str, str]:
    """The conversations of train or dev whose content is held out in another set too, each with that set."""
    tests = [name for name in dict.fromkeys(sets.values()) if name not in ("train", "dev")]
    found: dict[str, str] = {}
    for held_out, among in (*((name, ("train", "dev")) for name in tests), ("dev", ("train",))):
        held = [marks[name] for name, set_name in sets.items() if set_name == held_out and name not in found]
        others = {name: marks[name] for name, set_name in sets.items() if set_name in among and name not in found}
        whole = Marks.union(held)
        found |= {name: held_out for name, hashes in others.items() if whole.holds(hashes)}
        # A held-out conversation may be a short excerpt of a longer one, and `require_unseen` would refuse it.
        rest = Marks.union(hashes for name, hashes in others.items() if name not in found)
        excerpts = Marks.union(filter(rest.holds, held))
        found |= {name: held_out for name, hashes in others.items() if _shared(hashes.words, excerpts.words)}
    return found


def require_unseen(model: Path, data: Path) -> None:
    """A model may be scored on train and dev, which are named so, but on no other set that it was trained on."""
    if data.name in ("train", "dev"):
        return
    seen, tested = Marks.read(model / TRAINED_ON), Marks.read(data / MARKS)
    heard = ["some turns"] * bool(_shared(tested.audio, seen.audio))
    if (heard or _shared(tested.words, seen.words)) and (data / EXCHANGES).is_file():
        audio, calls = recording_digests(data), itertools.groupby(read_exchanges(data), lambda e: e.turn.conversation)
        heard = [name for name, exchanges in calls if seen.holds(Marks.of(exchanges, audio))] or heard
    if heard:
        raise UserError(
            f"{model} was trained on the speech of {heard[0]}, which is now in {data.name}; "
            "take that out of the set, or use a model that has not heard it"
        )


def _said(turn: Utterance) -> tuple[str, float]:
    return "".join(filter(str.isalnum, turn.text.casefold())), round(turn.duration, 2)


def _shared(few: Hashes, many: Hashes) -> int:
    """Both are sorted."""
    return int((many[many.searchsorted(few).clip(max=len(many) - 1)] == few).sum()) if len(many) else 0
