"""Plain text in which each turn opens with its time, and mostly with its speaker."""

import math
import re
from dataclasses import replace
from pathlib import Path

from espnet_cot.corpora.formats.entries import Entry, Unusable, seconds, with_ends
from espnet_cot.corpora.formats.subtitles import TIMING, parse_subtitles
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import numbered_lines, read_text

CLOCK = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,]\d{1,3})?"
START = rf"(?P<start>{CLOCK})(?: ?(?:-+>|-|\u2013) ?(?P<end>{CLOCK}))?"
NAME = r"(?P<speaker>[^\s:\[\]()?!]{1,30}(?: [^\s:\[\]()?!]{1,30}){0,3}?)"
ALONE = re.compile(rf"[(\[]{START}[)\]]:?$")  # a new paragraph, in any layout
LAYOUTS = [
    re.compile(layout)
    for layout in (
        rf"{NAME}:? ?[(\[]{START}[)\]](?: ?:|$)",  # Rev: Speaker 1 (00:02):
        rf"{NAME}: ?[(\[]{START}[)\]]",  # Speaker 1: [00:02] text
        rf"{NAME}(?:\s{{2,}}|\t){START}(?:\s|$)",  # Rev AI, Otter and Teams: Speaker 0    00:00:02    text
        rf"(?:\[{NAME}\]|(?=\w)) ?{START}$",  # Zoom's saved captions: [Name] 00:00:02
        rf"[(\[]?{START}[)\]]?:?\s+(?:- )?(?:[\[(]?{NAME}[\])]?:(?:\s|$))?",  # Whisper: [00:02.000 --> 00:04.000] text
        rf"(?P<start>\d+\.\d+)\s+(?P<end>\d+\.\d+)\s+(?:{NAME}:(?:\s|$))?",  # Audacity's labels, and Fisher
        rf"{NAME} {START}$",  # Name 0:02
    )
]


def parse_text(path: Path, problems: Problems) -> list[Entry]:
    lines = numbered_lines(path, read_text(path).replace("\xa0", " "))
    if any(TIMING.match(line) and line[-1].isdigit() for _, line in lines):
        return parse_subtitles(path, problems)
    layout = max(LAYOUTS, key=lambda layout: sum(bool(layout.match(line)) for _, line in lines))
    if not any(ALONE.match(line) or layout.match(line) for _, line in lines):
        raise Unusable(f"{path}: has no times, so its words cannot be found in the audio")
    entries: list[Entry] = []
    for where, line in lines:
        if opening := ALONE.match(line) or layout.match(line):
            try:
                start, end = seconds(opening["start"]), seconds(opening["end"]) if opening["end"] else math.nan
            except ValueError as error:
                raise Unusable(f"{where}: {error}") from None
            speaker = opening.groupdict().get("speaker")
            entries.append(Entry(where, speaker, start, end, line[opening.end() :], is_caption=speaker is None))
        elif entries:
            entries[-1] = replace(entries[-1], text=f"{entries[-1].text} {line}")
        else:
            problems.skip(where, "a heading, before the first time")
    in_whole_seconds = all(entry.start.is_integer() for entry in entries)
    return [replace(entry, is_rough=entry.is_rough or in_whole_seconds) for entry in with_ends(entries)]
