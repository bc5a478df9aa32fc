"""A folder of two-channel recordings, each with a timed transcript of the same name anywhere below the folder."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from espnet_cot.corpora.ledger import Ledger
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.manifests import Utterance
from espnet_cot.data.recordings import describe
from espnet_cot.errors import UserError
from espnet_cot.files.records import read_json

AUDIO_SUFFIXES = {".wav", ".flac", ".sph", ".mp3", ".m4a", ".ogg", ".opus", ".aif", ".aiff", ".webm"}
CHANNELS = {"A": 0, "B": 1}
LONGEST_UTTERANCE = 15.0  # seconds; words that run on without a pause are cut here, so that turns can be capped


@dataclass(frozen=True)
class Entry:
    where: str
    side: str
    start: float
    end: float
    text: str
    is_word: bool


def read_calls(source: Path, settings: CorpusSettings, ledger: Ledger) -> None:
    audio, transcripts = defaultdict(list), defaultdict(list)
    for path in sorted(source.rglob("*")):
        if path.name.startswith(".") or not path.is_file():
            continue
        if path.suffix.lower() in AUDIO_SUFFIXES:
            audio[path.stem].append(path)
        elif path.suffix.lower() == ".json":
            transcripts[path.stem].append(path)
    for name in sorted(audio.keys() - transcripts.keys()):
        ledger.fault(str(audio[name][0]), "no transcript", f"expected {name}.json")
    for name, paths in transcripts.items():
        try:
            entries = _entries(paths[0], ledger)
        except UserError as error:
            ledger.fault(str(paths[0]), "unreadable transcript", str(error).removeprefix(f"{paths[0]}: "))
            continue
        segments = _join_words(entries, settings.pause)
        if len(paths) > 1 or len(audio[name]) > 1:
            ledger.fault(str(paths[0]), "duplicate id", ", ".join(map(str, paths + audio[name])), len(segments))
        elif not audio[name]:
            ledger.fault(str(paths[0]), "missing audio", f"expected {name}.wav or another format", len(segments))
        else:
            _add_call(name, audio[name][0], segments, ledger)


def _add_call(name: str, audio: Path, segments: list[Entry], ledger: Ledger) -> None:
    try:
        ledger.add_recording(describe(name, audio))
    except UserError as error:
        ledger.fault(str(audio), "unreadable audio", str(error).removeprefix(f"{audio}: "), len(segments))
        return
    for number, entry in enumerate(segments, 1):
        speaker, channel = f"{name}-{entry.side}", CHANNELS[entry.side]
        utterance = Utterance(
            f"{name}-{number:04d}",
            name,
            name,
            channel,
            speaker,
            entry.start,
            entry.end,
            entry.text,
            {"role": entry.side},
        )
        ledger.add(entry.where, utterance)


def _entries(path: Path, ledger: Ledger) -> list[Entry]:
    items = read_json(path)
    if not isinstance(items, list):
        raise UserError("expected a list of objects with speaker, word or text, start and end")
    entries = []
    for number, item in enumerate(items, 1):
        where = f"{path}: entry {number}"
        try:
            entries.append(_entry(where, item))
        except ValueError as error:
            ledger.fault(where, "unreadable entry", str(error))
    return entries


def _entry(where: str, item: Any) -> Entry:
    values = {key.strip().lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
    is_word = "word" in values
    if missing := [
        key for key in ("speaker", "word" if is_word else "text", "start", "end") if values.get(key) is None
    ]:
        raise ValueError(f"it has no {missing[0]}")
    side = str(values["speaker"]).strip().upper()
    if side not in CHANNELS:
        raise ValueError(f"speaker is {values['speaker']!r}; use A for the first channel and B for the second")
    start, end = float(str(values["start"])), float(str(values["end"]))
    if not (0 <= start <= end and math.isfinite(end)):
        raise ValueError(f"it runs from {start:g} to {end:g} s")
    return Entry(where, side, start, end, str(values["word" if is_word else "text"]), is_word)


def _join_words(entries: list[Entry], pause: float) -> list[Entry]:
    segments: list[Entry] = []
    latest: dict[str, int] = {}
    for entry in sorted(entries, key=lambda entry: entry.start):
        last = segments[latest[entry.side]] if entry.side in latest else None
        if (
            last
            and last.is_word
            and entry.is_word
            and entry.start - last.end <= pause
            and entry.end - last.start <= LONGEST_UTTERANCE
        ):
            segments[latest[entry.side]] = replace(last, end=max(last.end, entry.end), text=f"{last.text} {entry.text}")
        else:
            latest[entry.side] = len(segments)
            segments.append(entry)
    return segments
