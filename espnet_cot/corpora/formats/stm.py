"""NIST's STM: `file channel speaker start end [<label>] words`."""

import re
from pathlib import Path

from espnet_cot.corpora.formats.entries import Entry, seconds
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import numbered_lines

UNSCORED = re.compile("ignore_time_segment_in_scoring|inter_segment_gap", re.IGNORECASE)


def parse_stm(path: Path, problems: Problems) -> list[Entry]:
    entries = []
    for where, line in numbered_lines(path):
        if line.startswith(";;"):
            continue
        if UNSCORED.search(line):
            problems.skip(where, "not for scoring")
            continue
        try:
            recording, channel, speaker, start, end, *text = line.split(maxsplit=5)
            entries.append(
                Entry(where, speaker, seconds(start), seconds(end), stm_words("".join(text)), channel, recording)
            )
        except ValueError:
            problems.fault(where, "unreadable row", "expected file, channel, speaker, start, end and words")
    return entries


def stm_words(text: str) -> str:
    """What was said: an alternation's first choice, and optional words without their brackets."""
    text = re.sub(r"^<[^<>]*>|\{([^{}/]*)/[^{}]*\}", lambda match: f" {match[1] or ''} ", text)
    words = (re.split(r"(?<!\\);", word)[0].replace("\\;", ";").strip("()") for word in text.split())
    return " ".join(word for word in words if word and word[0] not in "@%{}[<")  # no word, hesitations and noises
