"""Fisher English (LDC2004S13, LDC2005S13, LDC2004T19 and LDC2005T19)."""

import re
from collections.abc import Iterator
from pathlib import Path

from espnet_cot.corpora.formats.delimited import parse_table
from espnet_cot.corpora.formats.ldc_markup import fisher_words
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.problems import Problems
from espnet_cot.corpora.readers.discs import Discs
from espnet_cot.files.search import numbered_lines

LINE = re.compile(r"(\d+\.?\d*)\s+(\d+\.?\d*)\s+([AB])\d?:(.*)", re.IGNORECASE)
ERRATA = {("fe_03_11487", 31.09): 231.09}  # a start that lost its first digit
FASTEST = 15  # words a second


def read_fisher(source: Path, ledger: Ledger) -> None:
    discs, problems = Discs(source), ledger.problems
    audio = discs.find(r"(fe_03_\d{5})\.sph", needed_as="fe_03_00001.sph")
    transcripts = discs.find(r"(fe_03_\d{5})\.txt", needed_as="fe_03_00001.txt")
    in_tables = Problems()
    pins = {
        f"fe_03_{row['call_id']:0>5}": (row["apin"], row["bpin"])
        for table in discs.find(r"fe_03_(p\d)_calldata\.tbl").values()
        for _, row in parse_table(table, ("call_id", "apin", "bpin"), (), in_tables)
    }
    for entry in in_tables.dropped:  # its call is kept
        problems.warn(entry["where"], "unknown speakers", entry["detail"])
    for call in sorted(audio.keys() - transcripts.keys()):
        problems.fault(audio[call], "no transcript")
    for call, path in sorted(transcripts.items()):
        speakers = [
            f"fe{pin}" if pin else f"{call}-{side}" for side, pin in zip("AB", pins.get(call, ("", "")), strict=True)
        ]
        ledger.add(call, _rows(path, Audio.file(call, audio.get(call, source / f"{call}.sph")), speakers, problems))


def _rows(path: Path, audio: Audio, speakers: list[str], problems: Problems) -> Iterator[Row]:
    roles = [{"role": side} for side in "AB"]
    for where, line in numbered_lines(path, path.read_text("utf-8-sig", errors="replace")):
        if line.startswith("#"):
            continue
        if not (match := LINE.fullmatch(line)):
            problems.fault(where, "unreadable row", "expected start, end, A: or B:, and words")
            continue
        start, end, channel, text = (
            float(match[1]),
            float(match[2]),
            "AB".index(match[3].upper()),
            fisher_words(match[4]),
        )
        if start < (corrected := ERRATA.get((audio.name, start), start)) < end:
            start = corrected
        if "\ufffd" in text:
            problems.warn(where, "not UTF-8", "a byte is left out of the text")
            text = text.replace("\ufffd", "")
        if end > start and (words := text.count(" ") + 1) > FASTEST * max(end - start, 0.5):
            problems.fault(where, "more words than its length allows", f"{words} in {end - start:.2f} s")
        else:
            yield Row(where, audio, channel, speakers[channel], start, end, text, roles[channel])
