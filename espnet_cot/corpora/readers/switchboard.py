"""Switchboard-1 (LDC97S62) with the Mississippi State transcripts."""

import csv
from collections.abc import Iterator
from pathlib import Path

from espnet_cot.corpora.formats.entries import seconds
from espnet_cot.corpora.formats.ldc_markup import switchboard_words
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.problems import Problems
from espnet_cot.corpora.readers.discs import Discs
from espnet_cot.files.search import numbered_lines, read_text

NEVER_RELEASED = 3  # a few transcribed calls have no audio on any disc; more than this is a missing disc


def read_switchboard(source: Path, ledger: Ledger) -> None:
    discs, problems = Discs(source), ledger.problems
    audio = discs.find(r"sw0?(\d{4})\.sph", needed_as="sw02001.sph")
    transcripts = discs.find(r"sw(\d{4})([ab])-ms98-a-trans\.text", needed_as="sw2001A-ms98-a-trans.text (OpenSLR 5)")
    word_files = discs.find(r"sw(\d{4})([ab])-ms98-a-word\.text")
    pins = _speakers(discs.find(r"(conv\.tab|conv_tab\.csv)"))
    calls = sorted({side[:-1] for side in transcripts})
    for call in sorted(audio.keys() - calls):
        problems.fault(audio[call], "no transcript")
    few_are_missing = len(calls - audio.keys()) <= NEVER_RELEASED
    for call in calls:
        name, rows = f"sw0{call}", []
        recording = Audio.file(name, audio.get(call, source / f"{name}.sph"))
        for channel, side in enumerate("AB"):
            if (key := call + side.lower()) not in transcripts:
                problems.fault(name, "no transcript", f"for side {side}")
                continue
            speaker, custom = f"sw{pins[call][channel]}" if call in pins else f"{name}-{side}", {"role": side}
            bounds = _word_bounds(word_files[key], problems) if key in word_files else {}
            for where, utterance, start, end, text in _lines(transcripts[key], problems):
                rows.append(
                    Row(
                        where,
                        recording,
                        channel,
                        speaker,
                        *bounds.get(utterance, (start, end)),
                        text,
                        custom,
                        utterance,
                    )
                )
        if call not in audio and few_are_missing:
            problems.skip(name, "missing audio", len(rows))
            problems.warn(name, "missing audio", "the call is left out")
        else:
            ledger.add(name, rows)


def _lines(path: Path, problems: Problems) -> Iterator[tuple[str, str, float, float, str]]:
    with problems.reading(path):
        for where, line in numbered_lines(path):
            try:
                utterance, start, end, *text = line.split(maxsplit=3)
                yield where, utterance.lower(), seconds(start), seconds(end), switchboard_words("".join(text))
            except ValueError:
                problems.fault(where, "unreadable row", "expected id, start, end and words")


def _word_bounds(path: Path, problems: Problems) -> dict[str, tuple[float, float]]:
    """From each utterance's first word to its last: its own bounds carry half a second of padding."""
    bounds: dict[str, tuple[float, float]] = {}
    for _, utterance, start, end, word in _lines(path, problems):
        if word and 0 <= start < end:
            first, last = bounds.get(utterance, (start, end))
            bounds[utterance] = min(first, start), max(last, end)
    return bounds


def _speakers(tables: dict[str, Path]) -> dict[str, list[str]]:
    rows = (row for path in tables.values() for row in csv.reader(read_text(path).split("\n"), skipinitialspace=True))
    return {row[0].strip().lstrip("0"): [pin.strip() for pin in row[2:4]] for row in rows if len(row) >= 4}
