"""A folder of calls: two-channel files or a file per side, with transcripts found by name anywhere below it."""

import functools
from collections import defaultdict
from pathlib import Path

from espnet_cot.corpora.formats.entries import Entry, channel_numbers, join_words
from espnet_cot.corpora.formats.stm import parse_stm
from espnet_cot.corpora.formats.textgrid import parse_textgrid
from espnet_cot.corpora.formats.timed_json import parse_json
from espnet_cot.corpora.labelling import Labeller
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.readers.call_files import SIDE_SUFFIX, AudioFiles, Named, calls_and_sides, plain_name
from espnet_cot.data.sources import AudioError
from espnet_cot.files.search import AUDIO_SUFFIXES, files_below

PARSERS = {".json": parse_json, ".stm": parse_stm, ".textgrid": parse_textgrid}
UNREAD_SUFFIXES = {".srt", ".vtt", ".txt", ".ctm", ".eaf", ".trs", ".csv", ".tsv", ".jsonl"}


def read_calls(source: Path, ledger: Ledger, labeller: Labeller) -> None:
    files = files_below(source)
    audio = AudioFiles([path for path in files if path.suffix.lower() in AUDIO_SUFFIXES], ledger)
    transcripts, unreadable = _transcripts([path for path in files if path.suffix.lower() in PARSERS], ledger)
    calls: dict[str, list[Row]] = defaultdict(list)
    for named, (call, side) in calls_and_sides(list(transcripts)).items():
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
    ledger.add_all(calls)
    untranscribed = {named: each for named, each in audio.unused().items() if named.stem not in unreadable}
    unread = {plain_name(path.stem): path for path in files if path.suffix.lower() in UNREAD_SUFFIXES}
    sides: dict[str, list[tuple[Audio, str | None]]] = defaultdict(list)
    for named, (call, side) in calls_and_sides(list(untranscribed)).items():
        if other := unread.get(named.stem):
            ledger.problems.fault(
                other, "unread format", "give JSON, STM or TextGrid, or move it away for a model's transcript"
            )
        elif call in calls or ((match := SIDE_SUFFIX.fullmatch(call)) and match[1] in calls):
            # A mix of the sides, say, beside their own files.
            ledger.problems.warn(
                untranscribed[named].source.source, "unused audio", f"no transcript of {call} names it"
            )
        else:
            sides[call].append((untranscribed[named], side))
    for call, own in sorted(sides.items()):
        if len(own) > len({side for _, side in own}):
            ledger.problems.fault(call, "duplicate id", " and ".join(each.source.source for each, _ in own))
        else:
            ledger.add(call, [row for each, side in own for row in labeller.rows(call, each, side, ledger)])


def _transcripts(paths: list[Path], ledger: Ledger) -> tuple[dict[Named, list[Entry]], set[str]]:
    transcripts: dict[Named, list[Entry]] = {}
    unreadable, whole_calls = set(), dict[str, Path]()
    for path in paths:
        by_recording: dict[str, list[Entry]] = defaultdict(list)
        known = len(ledger.problems.dropped)
        with ledger.problems.reading(path):
            for entry in PARSERS[path.suffix.lower()](path, ledger.problems):
                by_recording[plain_name(entry.recording or path.stem)].append(entry)
        if not by_recording and any(entry["fault"] for entry in ledger.problems.dropped[known:]):
            unreadable.add(plain_name(path.stem))  # to be mended, and not replaced by a model's
        for stem, entries in by_recording.items():
            joined = join_words(_attributed(entries, ledger), ledger.settings.pause)
            named = Named(stem, path.parent.name, len({(entry.speaker, entry.channel) for entry in joined}) == 1)
            if named in transcripts or (not named.one_side and whole_calls.setdefault(stem, path) != path):
                ledger.problems.fault(path, "duplicate id", f"{stem} has another transcript", len(entries))
            else:
                transcripts[named] = joined
    return transcripts, unreadable


def _attributed(entries: list[Entry], ledger: Ledger) -> list[Entry]:
    """Where a transcript names speakers, as a diariser's does, an entry that names none is nobody's."""
    known = [entry for entry in entries if entry.speaker or entry.channel]
    for entry in entries if known else ():
        if not (entry.speaker or entry.channel):
            ledger.problems.fault(entry.where, "no speaker")
    return known or entries


def _rows(named: Named, call: str, side: str | None, entries: list[Entry], audio: AudioFiles) -> list[Row]:
    labels = [entry.speaker or entry.channel or side or "speaker" for entry in entries]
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
