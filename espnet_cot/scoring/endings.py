"""Whether speech stops before its text does. A doubtful case passes; docs/inference.md has the errors."""

import re
from collections.abc import Callable
from pathlib import Path

import jiwer

from espnet_cot.data.audio import Samples, Seconds, is_silent, read_wav, trim_silence
from espnet_cot.scoring.measures import RATE
from espnet_cot.text.spoken import spoken_form

FASTEST = 25  # letters a second
SLACK = 10  # letters, for a stock phrase is said in a rush
MISSING_WORDS = 3  # a recogniser often drops one or two


def sounding_seconds(samples: Samples, rate: int) -> Seconds:
    return 0.0 if is_silent(samples, rate) else len(trim_silence(samples, rate)) / rate


def sounding_seconds_of(path: Path) -> Seconds:
    return sounding_seconds(read_wav(path, RATE), RATE)


def is_too_short(text: str, seconds: Seconds) -> bool:
    """For anyone to have said all of it."""
    return len(re.findall("[A-Za-z]", spoken_form(text))) > (FASTEST * seconds + SLACK if seconds else 0)


def lacks_ending(text: str, heard: str, normalise: Callable[[str], str]) -> bool:
    """What a recogniser heard follows the text, and then stops. Speech that is merely unclear does not count."""
    words, found = normalise(text).split(), normalise(heard).split()
    if not found or len(words) - len(found) < MISSING_WORDS:
        return False

    def errors(count: int) -> int:
        edits = jiwer.process_words(" ".join(words[:count]), " ".join(found))
        return edits.substitutions + edits.deletions + edits.insertions

    ends_unheard = errors(len(words)) == errors(len(words) - MISSING_WORDS) + MISSING_WORDS
    return ends_unheard and errors(len(found)) <= len(found) / 2
