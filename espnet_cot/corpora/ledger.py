"""Takes a reader's rows, checks them against their audio, and writes the manifests."""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.problems import REPORT, Problems
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.levels import levels, silent_sides
from espnet_cot.data.manifests import Utterance, write_utterances
from espnet_cot.data.recordings import Recording, write_recordings
from espnet_cot.data.sources import AudioError, Source, shape_of
from espnet_cot.files.records import write_json

log = logging.getLogger(__name__)

ROUNDING = 0.1  # seconds by which a segment may pass the end of its audio
END_OF_FILE = math.inf
NOT_WORDS = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x1f\x7f\ufeff]|\[[A-Za-z_-]+\]|</?[A-Z_]{3,}/?>|<(?:unk|noise|sil|spoken_noise)>"
)


class Audio(NamedTuple):
    name: str  # the recording's id
    source: Source

    @classmethod
    def file(cls, name: str, path: Path) -> "Audio":
        return cls(name, Source("file", str(path.absolute())))


@dataclass(slots=True)
class Row:
    where: str
    audio: Audio
    channel: int | None  # None: the one that is loudest during this speaker's words
    speaker: str
    start: float
    end: float
    text: str
    custom: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None  # None: made from the side and the times


class Ledger:
    def __init__(self, settings: CorpusSettings, prefix: str = "") -> None:
        self.settings, self.problems, self.prefix = settings, Problems(), prefix
        self.files: set[str] = set()  # the audio that was looked for, found or not
        self._recordings: dict[str, Recording] = {}
        self._seekable: dict[str, Recording] = {}
        self._utterances: dict[str, Utterance] = {}
        self._unswapped = set(settings.swap_channels)

    def add(self, conversation: str, rows: Iterable[Row]) -> None:
        """Add all the rows of one conversation."""
        by_audio: dict[Audio, list[Row]] = defaultdict(list)
        for row in rows:
            by_audio[row.audio].append(row)
        kept = []
        for audio, own in by_audio.items():
            try:
                recording = self.recording(audio)
                self._settle_channels(conversation, recording, own)
            except AudioError as error:
                self.problems.fault(own[0].where, error.reason, f"{audio.source.source}: {error.detail}", len(own))
                continue
            kept += [utterance for row in own if (utterance := self._keep(self.prefix + conversation, recording, row))]
        try:
            self.problems.warnings += silent_sides(self._seekable, kept)
        except AudioError as error:
            self.problems.fault(error.source.source, error.reason, error.detail, len(kept))
            for utterance in kept:
                del self._utterances[utterance.id]

    def add_all(self, conversations: Mapping[str, Iterable[Row]]) -> None:
        """In order of name, so that the manifests do not depend on the order of the user's files."""
        for conversation in sorted(conversations):
            self.add(conversation, conversations[conversation])

    def recording(self, audio: Audio) -> Recording:
        name, source = self.prefix + audio.name, audio.source
        if name not in self._recordings:
            if source.type == "file":
                self.files.add(source.source)
            elif not self.settings.allow_commands:
                raise AudioError(source, "command not allowed", "if you trust it, add --set corpus.allow_commands=true")
            *shape, seekable = shape_of(source)
            self._recordings[name] = Recording(name, source, *shape)
            if seekable:  # stage 2 checks the levels of the others
                self._seekable[name] = self._recordings[name]
        if self._recordings[name].source != source:
            raise AudioError(source, "duplicate id", f"{name} is also {self._recordings[name].source.source}")
        return self._recordings[name]

    def check(self, source: Path) -> None:
        self.problems.check(source, len(self._utterances), self.settings.max_dropped_share)
        if self._unswapped:
            raise UserError(f"corpus.swap_channels names {min(self._unswapped)}, which is no two-channel conversation")

    def write(self, folder: Path) -> None:
        utterances, problems = self._utterances.values(), self.problems.report()
        used = {utterance.recording for utterance in utterances}
        kept = {
            "conversations": len({utterance.conversation for utterance in utterances}),
            "speakers": len({utterance.speaker for utterance in utterances}),
            "utterances": len(utterances),
            "model_labelled": sum("model_labelled" in utterance.custom for utterance in utterances),
            "hours": round(sum(utterance.duration for utterance in utterances) / 3600, 4),
        }
        write_recordings(folder, (recording for name, recording in self._recordings.items() if name in used))
        write_utterances(folder, utterances)
        write_json(folder / REPORT, {"kept": kept, **problems})
        log.info("Kept %s; dropped %s", _listed(kept), _listed(problems["dropped_by_reason"]) or "nothing")

    def _settle_channels(self, conversation: str, recording: Recording, rows: list[Row]) -> None:
        if recording.channels == 1:
            if len(named := {row.channel for row in rows} - {None}) > 1:
                self.problems.warn(
                    conversation, "one channel", f"{recording.id} is mono, yet its rows name {len(named)}"
                )
            for row in rows:
                row.channel = 0
            return
        if recording.channels == 2 and conversation in self.settings.swap_channels:
            self._unswapped.discard(conversation)
            for row in rows:
                row.channel = row.channel if row.channel is None else 1 - row.channel
        unknown: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            if row.channel is None:
                unknown[row.speaker].append(row)
        if unknown:
            spans = [[(row.start, row.end) for row in own] for own in unknown.values()]
            for own, heard in zip(
                unknown.values(), levels(recording, spans, seekable=recording.id in self._seekable), strict=True
            ):
                for row in own:
                    row.channel = int(heard.argmax())

    def _keep(self, conversation: str, recording: Recording, row: Row) -> Utterance | None:
        assert row.channel is not None  # settled
        text = " ".join(unicodedata.normalize("NFC", NOT_WORDS.sub(" ", row.text)).split())
        if not text:
            self.problems.skip(row.where, "no words")
            return None
        if fault := _fault_of(row, recording):
            self.problems.fault(row.where, *fault)
            return None
        end, speaker = min(row.end, recording.duration), self.prefix + row.speaker
        # Ids follow from the content, so that a row added to a table renames no other.
        name = (
            self.prefix + row.id
            if row.id
            else f"{recording.id}-{row.channel}-{row.start * 100:06.0f}-{end * 100:06.0f}"
        )
        if not row.id and name in self._utterances and self._utterances[name].speaker != speaker:
            name = f"{name}-{row.speaker}"
        if name in self._utterances:
            self.problems.fault(row.where, "duplicate id", name)
            return None
        self._utterances[name] = Utterance(
            name, conversation, recording.id, row.channel, speaker, row.start, end, text, row.custom
        )
        return self._utterances[name]


def _fault_of(row: Row, recording: Recording) -> tuple[str, str] | None:
    if not 0 <= row.start < row.end:
        return "reversed times" if row.end < row.start else "empty or negative times", f"{row.start:g} to {row.end:g} s"
    if row.start >= recording.duration or recording.duration + ROUNDING < row.end < END_OF_FILE:
        return "past the end of the audio", f"{row.start:g} to {row.end:g} s, in {recording.duration:g} s"
    if row.channel not in range(recording.channels):
        return "no such channel", f"{recording.id} has {recording.channels}"
    return None


def _listed(counts: Mapping[str, float]) -> str:
    return ", ".join(f"{name.replace('_', '-')}: {count}" for name, count in counts.items() if count)
