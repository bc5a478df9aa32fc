"""Subtitles: SubRip and WebVTT, with speakers as Teams, Zoom, WhisperX and others name them."""

import html
import re
from collections import Counter
from pathlib import Path

import pysubs2

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.entries import Entry, Unusable, shared_out
from espnet_cot.corpora.formats.noise_tags import without_tags
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import read_text

TIMING = re.compile(r"^ *(?:\d+:)?\d+:\d+[.,]\d+ *-->.*$", re.MULTILINE)
WITHOUT_HOURS = re.compile(r"^ *\d+:\d+\.\d+ *-->", re.MULTILINE)
# pysubs2 would take these for text: a cue's identifier, and WebVTT's blocks of notes and styles.
NOT_CUES = re.compile(r"\n[ \t]*\n(?:(?!.*-->).+(?=\n.*-->)|(?:NOTE|STYLE|REGION)\b.*(?:\n.*\S.*)*)")
WORD_TIME = re.compile(r"<[\d:.]+>")
VOICE = re.compile(r"<v(?:\.[^\s>]*)? +([^<>]{1,80})>")
STYLING = re.compile(r"</?(?:[bciuv]|font|span|lang|ruby|rt)\b[^<>]{0,200}>|\{\\[^{}]{0,80}\}")
NAME = r"[^\s:\[\]()][^:\[\]?!]{0,59}"
LABEL = re.compile(
    rf"(?:>> ?|- ?)?(?:[\[(]((?:speaker|spk)[ _]?[\w?]+)[\])]:?|\[({NAME})\] ?:|({NAME}):(?= |$))", re.IGNORECASE
)
CHANGE_OF_SPEAKER = re.compile(r"^(?:>>+ ?|- )")


def parse_subtitles(path: Path, problems: Problems) -> list[Entry]:
    text = read_text(path).replace("\xa0", " ")
    plain = NOT_CUES.sub("\n\n", WORD_TIME.sub("", text))
    cues = pysubs2.SSAFile.from_string(plain, "vtt" if WITHOUT_HOURS.search(text) else "srt", keep_html_tags=True)
    if not cues:
        raise Unusable(f"{path}: holds no subtitles with times")
    if len(cues) != (arrows := len(re.findall(r"^.{0,30}\d *-+>", plain, re.MULTILINE))):
        raise UserError(f"{path}: has {arrows} cues, and {len(cues)} lines with two times; mend the cues' times")
    lines = [_lines(cue.text) for cue in cues]
    if WORD_TIME.search(text):  # YouTube's captions roll, each starting with the last line of the one before
        lines = [now[now[:1] == before[-1:] :] for before, now in zip([[], *lines], lines, strict=False)]
    names = _names([cue[0] for cue in lines if cue and (without_tags(cue[0]) or LABEL.match(cue[0]))], lines)
    entries = []
    for number, (cue, its_lines) in enumerate(zip(cues, lines, strict=True), 1):
        whole = Entry(f"{path}: cue {number}", None, cue.start / 1000, cue.end / 1000, "", is_caption=True)
        entries += shared_out(whole, _parts(its_lines, names))
    return entries


def _lines(cue: str) -> list[str]:
    """A voice span becomes a label in square brackets, on a line of its own."""
    text = STYLING.sub("", VOICE.sub(lambda voice: f"\n[{re.sub(r'[][:?!]', ' ', voice[1]).strip()}]:", cue))
    return [line for line in map(str.strip, html.unescape(text).replace(r"\N", "\n").split("\n")) if line]


def _label(line: str) -> str | None:
    return next(filter(None, match.groups())).strip() if (match := LABEL.match(line)) else None


def _names(first_lines: list[str], lines: list[list[str]]) -> set[str]:
    """What stands before a colon is a name where cues start so as a rule, and not in `The thing is: no`."""
    names = {name for cue in lines for line in cue if line[0] in "[(" and (name := _label(line))}
    opening = Counter(map(_label, first_lines))
    if opening[None] <= len(first_lines) / 5:
        names |= {name for name in opening if name}
    if not first_lines or not (_label(first_lines[0]) or opening[None] <= len(first_lines) / 2):
        return names
    uses = Counter(name for cue in lines for line in cue if (name := _label(line)))
    return names | {name for name, count in uses.items() if count > 1 or not any(w[0].islower() for w in name.split())}


def _parts(lines: list[str], names: set[str]) -> list[tuple[str | None, str]]:
    """Each speaker of a cue, with their words."""
    parts: list[tuple[str | None, str]] = []
    for line in lines:
        if (name := _label(line)) in names:
            parts.append((None if str(name).endswith("?") else name, LABEL.sub("", line, count=1)))
        elif not parts or CHANGE_OF_SPEAKER.match(line):
            parts.append((None, CHANGE_OF_SPEAKER.sub("", line)))
        else:
            parts[-1] = parts[-1][0], f"{parts[-1][1]} {line}"
    return parts
