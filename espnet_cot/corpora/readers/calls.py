"""A folder of calls: two-channel files or a file per side, with transcripts found by name anywhere below it."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.corpora.formats.entries import Entry, channel_numbers, join_words
from espnet_cot.corpora.formats.stm import parse_stm
from espnet_cot.corpora.formats.textgrid import parse_textgrid
from espnet_cot.corpora.formats.timed_json import parse_json
from espnet_cot.corpora.labelling import Labeller
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.data.sources import AudioError, Source
from espnet_cot.files.search import files_below

AUDIO_SUFFIXES = {".wav", ".flac", ".sph", ".mp3", ".m4a", ".ogg", ".opus", ".aif", ".aiff", ".webm"}
PARSERS = {".json": parse_json, ".stm": parse_stm, ".textgrid": parse_textgrid}
# A number is a side only as `ch1`: call_1 and call_2 are two calls.
SIDE_SUFFIX = re.compile(r"(.+)[_. -]([^\W\d_]+|ch\d)", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """A transcript or an audio file, as far as matching them goes."""

    stem: str
    folder: str
    one_side: bool = False


def read_calls(source: Path, ledger: Ledger, labeller: Labeller) -> None:
    files = files_below(source)
    audio = _AudioFiles([path for path in files if path.suffix.lower() in AUDIO_SUFFIXES], ledger)
    transcripts, unreadable = _transcripts([path for path in files if path.suffix.lower() in PARSERS], ledger)
    calls: dict[str, list[Row]] = defaultdict(list)
    for named, (call, side) in _calls_and_sides(list(transcripts)).items():
        rows = calls[call]
        try:
            rows += _rows(named, call, side, transcripts[named], audio)
        except AudioError as error:
            ledger.problems.fault(
                transcripts[named][0].where,
                error.reason,
                f"{error.source.source}: {error.detail}",
                len(transcripts[named]),
            )
    for call, rows in sorted(calls.items()):
        ledger.add(call, rows)
    untranscribed = {named: each for named, each in audio.unused().items() if named.stem not in unreadable}
    sides: dict[str, list[tuple[Audio, str | None]]] = defaultdict(list)
    for named, (call, side) in _calls_and_sides(list(untranscribed)).items():
        # A mix or a side of a call that has a transcript, or else a name that does not match one.
        if call in calls or ((match := SIDE_SUFFIX.fullmatch(call)) and match[1] in calls):
            ledger.problems.warn(
                untranscribed[named].source.source, "unused audio", f"no transcript of {call} names it"
            )
        else:
            sides[call].append((untranscribed[named], side))
    for call, own in sorted(sides.items()):
        ledger.add(call, [row for each, side in own for row in labeller.rows(call, each, side, ledger)])


def _stem(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _transcripts(paths: list[Path], ledger: Ledger) -> tuple[dict[Named, list[Entry]], set[str]]:
    transcripts: dict[Named, list[Entry]] = {}
    unreadable, whole_calls = set(), dict[str, Path]()
    for path in paths:
        by_recording: dict[str, list[Entry]] = defaultdict(list)
        known = len(ledger.problems.dropped)
        with ledger.problems.reading(path):
            for entry in PARSERS[path.suffix.lower()](path, ledger.problems):
                by_recording[_stem(entry.recording or path.stem)].append(entry)
        if not by_recording and any(entry["fault"] for entry in ledger.problems.dropped[known:]):
            unreadable.add(_stem(path.stem))  # to be mended, and not replaced by a model's
        for stem, entries in by_recording.items():
            joined = join_words(entries, ledger.settings.pause)
            named = Named(stem, path.parent.name, len({(entry.speaker, entry.channel) for entry in joined}) == 1)
            if named in transcripts or (not named.one_side and whole_calls.setdefault(stem, path) != path):
                ledger.problems.fault(path, "duplicate id", f"{stem} has another transcript", len(entries))
            else:
                transcripts[named] = joined
    return transcripts, unreadable


def _calls_and_sides(files: list[Named]) -> dict[Named, tuple[str, str | None]]:
    """The sides of a call share a name in two folders, as agent/NAME, or all of it but a last word, as NAME_agent."""
    stems = Counter(named.stem for named in files if named.one_side)
    suffixed = {named: match for named in files if named.one_side and (match := SIDE_SUFFIX.fullmatch(named.stem))}
    prefixes = Counter(match[1] for match in suffixed.values())
    result: dict[Named, tuple[str, str | None]] = {}
    for named in files:
        if named.one_side and stems[named.stem] > 1:
            result[named] = named.stem, named.folder
        elif named in suffixed and prefixes[suffixed[named][1]] > 1:
            result[named] = suffixed[named][1], suffixed[named][2]
        else:
            result[named] = named.stem, None
    return result


def _rows(named: Named, call: str, side: str | None, entries: list[Entry], audio: "_AudioFiles") -> list[Row]:
    labels = [entry.speaker or entry.channel or side or "A" for entry in entries]
    typed = [
        entry.channel or (label if label.upper() in ("A", "B") else None)
        for entry, label in zip(entries, labels, strict=True)
    ]
    channels, rows, find = channel_numbers(typed), [], functools.cache(functools.partial(audio.find, named, call))
    for entry, label, channel in zip(entries, labels, typed, strict=True):
        role = side or (
            entry.channel.upper() if entry.recording and entry.channel else label.upper() if len(label) == 1 else label
        )
        recording = find(role, label)
        # STM names people, though maybe only within a call; the other formats name sides.
        speaker, custom = (label, {"voice": f"{call}/{label}"}) if entry.recording else (f"{call}-{role}", {})
        rows.append(
            Row(
                entry.where,
                recording,
                channels[channel],
                speaker,
                entry.start,
                entry.end,
                entry.text,
                {"role": role, **custom},
            )
        )
    return rows


class _AudioFiles:
    def __init__(self, paths: list[Path], ledger: Ledger) -> None:
        self._ledger, self._used = ledger, set[Path]()
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_stem[_stem(path.stem).casefold()].append(path)

    def find(self, transcript: Named, call: str, *sides: str) -> Audio:
        """The side's own file, or else the call's."""
        folders = {side.casefold() for side in (*sides, transcript.folder)}
        stems = [*(f"{call}{mark}{side}" for side in sides for mark in "_-. "), transcript.stem, call]
        for found in (self._by_stem.get(stem.casefold()) for stem in stems):
            if not found:
                continue
            self._used.update(found)
            narrowed = found if len(found) == 1 else [path for path in found if path.parent.name.casefold() in folders]
            if len(narrowed) == 1:
                return self._audio(narrowed[0])
            raise AudioError(Source("file", str(found[0])), "duplicate id", f"{found[1]} has the same name")
        raise AudioError(Source("file", f"{transcript.stem}.*"), "missing audio", "no audio file has this name")

    def unused(self) -> dict[Named, Audio]:
        unused = {}
        for path in (path for paths in self._by_stem.values() for path in paths if path not in self._used):
            try:
                one_side = self._ledger.recording(self._audio(path)).channels == 1
            except AudioError as error:
                self._ledger.problems.fault(path, error.reason, error.detail)
            else:
                unused[Named(_stem(path.stem), path.parent.name, one_side)] = self._audio(path)
        return unused

    def _audio(self, path: Path) -> Audio:
        stem = _stem(path.stem)
        return Audio.file(stem if len(self._by_stem[stem.casefold()]) == 1 else f"{stem}-{path.parent.name}", path)
