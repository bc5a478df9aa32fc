"""Praat's TextGrid: a tier per speaker, of utterances or, if its name ends in `words`, of words."""

import re
import tempfile
from pathlib import Path

from praatio import textgrid

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.entries import Entry
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import read_text

TIER_NAME = re.compile(
    r"(.*?)(?:(?:^|[\s_-]+)(word|phone|utterance|sentence)s?)?", re.IGNORECASE | re.DOTALL
)  # as aligners name them


def parse_textgrid(path: Path, problems: Problems) -> list[Entry]:
    text = read_text(path)
    with tempfile.TemporaryDirectory() as folder:  # praatio takes only a file, and only with plain line ends
        (plain := Path(folder, "plain.TextGrid")).write_text(text, encoding="utf-8")
        try:
            grid = textgrid.openTextgrid(str(plain), includeEmptyIntervals=False, reportingMode="silence")
        except Exception as error:  # its parser fails in many ways
            raise UserError(
                f"{path}: not a TextGrid that Praat would write ({' '.join(str(error).split())[:200]})"
            ) from None
    tiers = [(tier, *_speaker_and_level(tier.name)) for tier in grid.tiers if tier.entries]
    whole = {
        speaker
        for tier, speaker, level in tiers
        if level not in ("word", "phone") and isinstance(tier, textgrid.IntervalTier)
    }
    entries = []
    for tier, speaker, level in tiers:
        where = f"{path}: tier {tier.name}"
        if level == "phone" or not isinstance(tier, textgrid.IntervalTier):
            problems.skip(where, "a tier of phones or points")
        elif level == "word" and (speaker in whole or (speaker is None and whole)):
            problems.skip(where, "the words of another tier")
        else:
            entries += [
                Entry(f"{where} at {start:g} s", speaker, start, end, label, is_word=level == "word")
                for start, end, label in tier.entries
            ]
    return entries


def _speaker_and_level(tier: str) -> tuple[str | None, str]:
    name = TIER_NAME.fullmatch(tier.strip())
    assert name is not None  # every part is optional
    return name[1] or None, (name[2] or "").lower()
