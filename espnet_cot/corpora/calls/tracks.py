"""A call's voices as its audio holds them apart, on channels or in files, and which says a transcript's words."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from espnet_cot.corpora.formats.entries import SENTENCE_END, Entry
from espnet_cot.corpora.ledger import Audio, Ledger
from espnet_cot.data.audio import SILENCE, WINDOWS_PER_SECOND, Samples
from espnet_cot.data.levels import during, rms

SPEECH = 0.05  # of a track's peak
SHORTEST_RUN = 20  # windows of one voice; less is an overlap, or a time that is a little off
MAIN_SHARE = 0.7  # of a segment's speech: whoever has this much has all its words


class Track(NamedTuple):
    audio: Audio
    channel: int
    name: str


class Tracks:
    def __init__(self, files: Sequence[tuple[str, Audio]], ledger: Ledger) -> None:
        """`files` holds each after its side, which is empty for the whole call's."""
        self._ledger = ledger
        self.all = [
            Track(audio, channel, side or chr(ord("A") + channel))
            for side, audio in files
            for channel in ledger.meter(audio).sides
        ]
        self.duration = max(ledger.meter(audio).duration for _, audio in files)

    @cached_property
    def _envelope(self) -> Samples:
        """As a share of each track's peak, for one side of a line may be much the louder: [windows, tracks]"""
        levels = [self._ledger.meter(track.audio).envelope[:, track.channel] for track in self.all]
        longest = max(map(len, levels))
        return np.stack([np.pad(each / each.max(initial=SILENCE), (0, longest - len(each))) for each in levels], axis=1)

    def speaker_levels(self, speakers: Sequence[Sequence[Entry]]) -> np.ndarray:
        """[speakers, tracks]"""
        spans = [[(entry.start, entry.end) for entry in entries] for entries in speakers]
        return np.stack([self._ledger.meter(track.audio).levels(spans)[:, track.channel] for track in self.all], axis=1)

    def levels(self, entry: Entry) -> Samples:
        return rms(during(self._envelope, entry.start, max(entry.end, entry.start + entry.is_rough)))

    def loudest(self, entry: Entry, last: int | None) -> int:
        """Through an overlap or a silence, whoever spoke last goes on."""
        levels = self.levels(entry)
        goes_on = last is not None and (levels[last] > 0.7 * levels.max() or levels.max() < SPEECH / 2)
        return last if last is not None and goes_on else int(levels.argmax())

    def split(self, entry: Entry, last: int | None) -> list[tuple[int, Entry]]:
        """An entry that names no speaker, cut where the voice changes. Empty if its words cannot be shared out."""
        if entry.is_word or entry.is_rough:
            return [(self.loudest(entry, last), entry)]
        if not entry.words:
            return self._split_sentences(entry, last)
        tracks: list[int] = []
        for sentence in _sentences(entry.words):
            heard = []
            for word in sentence:
                heard.append(last := self.loudest(word, last))
            [(main, count)] = Counter(heard).most_common(1)
            tracks += [main] * len(heard) if 2 <= count == len(heard) - 1 else heard  # one word's time may be off
        return [(tracks[0], entry)] if len(set(tracks)) == 1 else list(zip(tracks, entry.words, strict=True))

    def _split_sentences(self, entry: Entry, last: int | None) -> list[tuple[int, Entry]]:
        """Without times for words, a change of voice is found if sentences, at an even pace, change with it."""
        windows = during(self._envelope, entry.start, entry.end)
        spoken = np.flatnonzero(windows.max(axis=1, initial=0) > SPEECH)
        runs = [list(run) for _, run in itertools.groupby(spoken, windows.argmax(axis=1).__getitem__)]
        spoken = np.array([window for run in runs if len(run) >= SHORTEST_RUN for window in run], dtype=int)
        voices = windows.argmax(axis=1)[spoken]
        if len(set(voices)) < 2:
            return [(self.loudest(entry, last), entry)]
        sentences = re.split(r"(?<=[.?!]) +", entry.text.strip())
        cuts = np.cumsum([len(sentence) for sentence in sentences])
        shares = np.split(voices, cuts[:-1] * len(voices) // max(cuts[-1], 1))
        said = [
            (int(np.bincount(share, minlength=1).argmax()), text) for share, text in zip(shares, sentences, strict=True)
        ]
        turns = [(track, " ".join(text for _, text in run)) for track, run in itertools.groupby(said, lambda x: x[0])]
        changes = np.flatnonzero(np.diff(voices)) + 1
        if [track for track, _ in turns] == voices[[0, *changes]].tolist():
            times = np.split(entry.start + spoken / WINDOWS_PER_SECOND, changes)
            return [
                (track, replace(entry, text=text, start=float(its[0]), end=float(its[-1]), is_rough=True))
                for (track, text), its in zip(turns, times, strict=True)
            ]
        counts = np.bincount(voices)
        return [(int(counts.argmax()), entry)] if counts.max() >= MAIN_SHARE * len(voices) else []


def _sentences(words: Sequence[Entry]) -> list[Sequence[Entry]]:
    ends = [index for index, word in enumerate(words[:-1], 1) if SENTENCE_END.search(word.text)]
    return [words[start:end] for start, end in itertools.pairwise([0, *ends, len(words)])]
