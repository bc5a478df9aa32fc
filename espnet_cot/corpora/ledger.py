"""Takes a reader's rows, checks them against their audio, and writes the manifests."""

import functools
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.channels import heard_channels, silent_sides
from espnet_cot.corpora.formats.noise_tags import without_tags
from espnet_cot.corpora.problems import REPORT, Problems
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.corpora.timeline import ROUNDING, are_milliseconds, lay_end_to_end, tighten, to_clip_clock
from espnet_cot.data.levels import Meter
from espnet_cot.data.manifests import Utterance, write_utterances
from espnet_cot.data.recordings import Recording, write_recordings
from espnet_cot.data.sources import AudioError, Source
from espnet_cot.files.records import write_json

log = logging.getLogger(__name__)

END_OF_FILE = math.inf
METERS = 64  # kept at a time, so that a conversation's audio is decoded once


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
    speaker: str  # empty: whoever is on that channel
    start: float
    end: float
    text: str
    custom: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None  # None: made from the side and the times
    is_rough: bool = False  # its times are good to a second, and the audio must tell the rest


class Ledger:
    def __init__(self, settings: CorpusSettings, prefix: str = "") -> None:
        self.settings, self.problems, self.prefix = settings, Problems(), prefix
        self.files: set[str] = set()  # the audio that was looked for, found or not
        self._recordings: dict[str, Recording] = {}
        self._meter = functools.lru_cache(METERS)(Meter)
        self._utterances: dict[str, Utterance] = {}
        self._unswapped = set(settings.swap_channels)

    def add(self, conversation: str, rows: Iterable[Row]) -> None:
        """Add all the rows of one conversation. If it has a file per turn, they come in the order spoken."""
        by_audio: dict[Audio, list[Row]] = defaultdict(list)
        for row in rows:
            by_audio[row.audio].append(row)
        settled: list[tuple[Recording, list[Row]]] = []
        for audio, its_rows in by_audio.items():
            try:
                self._settle(conversation, audio, its_rows, is_whole=len(by_audio) == 1)
                settled.append((self.recording(audio), its_rows))
            except AudioError as error:
                detail = f"{audio.source.source}: {error.detail}"
                self.problems.fault(its_rows[0].where, error.reason, detail, len(its_rows))
        lay_end_to_end([(recording.duration, its_rows) for recording, its_rows in settled])
        kept = [
            utterance
            for recording, its_rows in settled
            for row in its_rows
            if (utterance := self._keep(self.prefix + conversation, recording, row))
        ]
        try:
            self.problems.warnings += silent_sides(self._quick_meter, kept)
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
            self._recordings[name] = Recording(name, source, *self._meter(source).shape[:3])
        if self._recordings[name].source != source:
            raise AudioError(source, "duplicate id", f"{name} is also {self._recordings[name].source.source}")
        return self._recordings[name]

    def meter(self, audio: Audio) -> Meter:
        return self._meter(self.recording(audio).source)

    def is_dialogue(self) -> bool:
        """Whether any conversation has two speakers, as an exchange needs."""
        speakers = {(utterance.conversation, utterance.speaker) for utterance in self._utterances.values()}
        return len(speakers) > len({conversation for conversation, _ in speakers})

    def check(self, source: Path) -> None:
        self.problems.check(source, len(self._utterances), self.settings.max_dropped_share)
        if self._unswapped:
            raise UserError(f"corpus.swap_channels names {min(self._unswapped)}, which is no two-channel conversation")
        if not self.settings.single_turns and not self.is_dialogue():
            why = "no conversation has two speakers, so it gives no exchange"
            if self.settings.kind == "calls":
                fix = "name each turn's speaker and conversation or, for speech alone, set corpus.single_turns=true"
                raise UserError(f"{source}: {why}; {fix}")
            log.info("%s: %s, and is speech for ASR and TTS alone", source, why)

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
        if notes := {note: len(files) for note, files in problems["notes"].items()}:
            log.info("Files with %s; %s names them", _listed(notes), REPORT)

    def _quick_meter(self, recording: str) -> Meter | None:
        meter = self._meter(self._recordings[recording].source)
        return meter if meter.is_quick else None  # stage 2 checks the levels of the others

    def _settle(self, conversation: str, audio: Audio, rows: list[Row], *, is_whole: bool) -> None:
        """Give one recording's rows their times, channels and speakers."""
        meter = self.meter(audio)
        if len(rows) == 1 and not is_whole:
            to_clip_clock(rows[0], meter.duration)
        if are_milliseconds([(row.start, row.end) for row in rows], meter.duration):
            self.problems.note("times in milliseconds", audio.source.source)
            for row in rows:
                row.start, row.end = row.start / 1000, row.end / 1000
        nameless = [row for row in rows if not row.speaker]
        needs_names = nameless and (len(rows) > 1 or not is_whole) and not self.settings.single_turns
        if needs_names and len(meter.sides) < 2:
            detail = f"none is named, and {audio.source.source} has all its voices on one channel"
            self.problems.fault(nameless[0].where, "no speaker", detail, len(nameless))
            rows[:] = [row for row in rows if row.speaker]
        self._settle_channels(conversation, meter, rows)
        _name_by_channel(rows, audio.name)
        if any(row.is_rough for row in rows):
            tighten(rows, meter.envelope)

    def _settle_channels(self, conversation: str, meter: Meter, rows: list[Row]) -> None:
        if meter.shape.channels == 1:
            if len(named := {row.channel for row in rows} - {None}) > 1:
                detail = f"{meter.source.source} is mono, yet its rows name {len(named)}"
                self.problems.warn(conversation, "one channel", detail)
            for row in rows:
                row.channel = 0
            return
        if meter.shape.channels == 2 and conversation in self.settings.swap_channels:
            self._unswapped.discard(conversation)
            for row in rows:
                row.channel = row.channel if row.channel is None else 1 - row.channel
        sides: dict[tuple[object, int | None], list[Row]] = defaultdict(list)
        for number, row in enumerate(rows):
            sides[row.speaker or (number if row.channel is None else ""), row.channel].append(row)
        stated = [channel for _, channel in sides]
        if stated and (meter.is_quick or None in stated):
            levels = meter.levels([[(row.start, row.end) for row in side] for side in sides.values()])
            for side, channel in zip(sides.values(), heard_channels(levels, stated), strict=True):
                if side[0].channel not in (None, channel):
                    self.problems.note("channels corrected by the audio", meter.source.source)
                for row in side:
                    row.channel = channel

    def _keep(self, conversation: str, recording: Recording, row: Row) -> Utterance | None:
        assert row.channel is not None  # settled
        text = without_tags(row.text)
        if not any(map(str.isalnum, text)):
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


def _name_by_channel(rows: list[Row], recording: str) -> None:
    """A row without a speaker is that of its channel's only one, or else of the channel itself."""
    named: dict[int | None, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        named[row.channel] |= {row.speaker: row} if row.speaker else {}
    for row in (row for row in rows if not row.speaker):
        side = chr(ord("A") + (row.channel or 0))
        row.speaker, labels = f"{recording}-{side}", {"role": side}
        if len(named[row.channel]) == 1:
            [(row.speaker, other)] = named[row.channel].items()
            labels = {key: other.custom[key] for key in ("role", "voice") if key in other.custom}
        row.custom = {**labels, **row.custom}


def _fault_of(row: Row, recording: Recording) -> tuple[str, str] | None:
    if not 0 <= row.start < row.end:
        return "reversed times" if row.end < row.start else "empty or negative times", f"{row.start:g} to {row.end:g} s"
    if row.start >= recording.duration or recording.duration + ROUNDING < row.end < END_OF_FILE:
        hint = "; if these are milliseconds, name them start_ms and end_ms" * (row.start > 10 * recording.duration)
        return "past the end of the audio", f"{row.start:g} to {row.end:g} s, in {recording.duration:g} s{hint}"
    if row.channel not in range(recording.channels):
        return "no such channel", f"{recording.id} has {recording.channels}"
    return None


def _listed(counts: Mapping[str, float]) -> str:
    return ", ".join(f"{name.replace('_', '-')}: {count}" for name, count in counts.items() if count)
