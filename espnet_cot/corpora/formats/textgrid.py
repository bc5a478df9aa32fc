"""Praat's TextGrid: a tier per speaker, of utterances or, if its name ends in `words`, of words."""

import re
import tempfile
from pathlib import Path

from praatio import textgrid

from espnet_cot.corpora.formats.entries import Entry
from espnet_cot.corpora.problems import Problems
from espnet_cot.errors import UserError
from espnet_cot.files.search import read_text

TIER_NAME = re.compile(r"(.*?)(?:(?:^|[\s_-]+)(word|phone)s?)?", re.IGNORECASE | re.DOTALL)  # as aligners name them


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
    entries = []
    for tier in grid.tiers:
        name = TIER_NAME.fullmatch(tier.name.strip())
        assert name is not None  # every part is optional
        level = (name[2] or "").lower()
        if level == "phone" or not isinstance(tier, textgrid.IntervalTier):
            problems.skip(f"{path}: tier {tier.name}", "a tier of phones or points")
            continue
        for start, end, label in tier.entries:
            entries.append(
                Entry(
                    f"{path}: tier {tier.name} at {start:g} s",
                    name[1] or None,
                    start,
                    end,
                    label,
                    is_word=level == "word",
                )
            )
    return entries
