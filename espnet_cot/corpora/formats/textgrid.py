"""Praat's TextGrid: a tier per speaker, of utterances or, if its name ends in `words`, of words."""

import bisect
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from praatio import textgrid

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.entries import Entry, Unusable, covered_share
from espnet_cot.corpora.problems import Problems
from espnet_cot.files.search import read_text

# As aligners and annotators name tiers: `words`, `agent - words`, `text@agent`.
WORDS = r"words?|wrd|ort-mau"
SPEECH = r"utterances?|sentences?|text|transcript(?:ion)?s?|ortho(?:graphy|graphic)?|speech|ipus?|turns?"
OTHER = (
    r"phon(?:e|eme|etic)s?|syll(?:able)?s?|ipa|mau|tones?|breaks?|pos|gloss(?:es)?|translations?|comments?|notes?"
    r"|remarks?|misc|noises?|events?|background|overlaps?|topics?|emotions?|(?:dialog(?:ue)?[ _-]?)?acts?|vad|silences?"
)
LEVEL = re.compile(
    rf"(?:^|[\s_@-]{{1,3}})(?:(?P<words>{WORDS})|(?P<other>{OTHER})|{SPEECH})(?:[\s_@-]{{1,3}}|$)", re.IGNORECASE
)
SPEAKERS = re.compile(r"speakers?|spk", re.IGNORECASE)
SILENCES = ("sil", "sp", "spn", "<p:>")
COVERED = 0.6  # of a tier's time, by the speakers' tiers: people do not talk over each other so much


def parse_textgrid(path: Path, problems: Problems) -> list[Entry]:
    tiers: list[list[Entry]] = []
    for tier in (tier for tier in _tiers(path) if tier.entries):
        where, level = f"{path}: tier {tier.name}", LEVEL.search(tier.name.strip())
        if not isinstance(tier, textgrid.IntervalTier) or (level and level["other"]):
            problems.skip(where, "a tier that is not speech")
            continue
        speaker, is_word = LEVEL.sub(" ", tier.name).strip() or None, bool(level and level["words"])
        tiers.append(
            [
                Entry(f"{where} at {start:g} s", speaker, start, end, label, is_word=is_word)
                for start, end, label in tier.entries
                if label not in SILENCES
            ]
        )
    if not (tiers := _with_named_speakers(list(filter(None, tiers)))):
        raise Unusable(f"{path}: has no tier of speech")
    whole = {tier[0].speaker for tier in tiers if not tier[0].is_word}
    for tier in [tier for tier in tiers if tier[0].is_word and whole and tier[0].speaker in {None, *whole}]:
        problems.skip(_where(tier), "the words of another tier")
        tiers.remove(tier)
    kept: list[list[Entry]] = []
    for tier in tiers:
        if _annotates(tier, kept, tiers):
            problems.skip(_where(tier), "a tier that is not speech")
            problems.warn(_where(tier), "not a speaker", "it lies over the speech of other tiers, so it is left out")
        else:
            kept.append(tier)
    return [entry for tier in kept for entry in tier]


def _where(tier: list[Entry]) -> str:
    return tier[0].where.rpartition(" at ")[0]


def _tiers(path: Path) -> list[Any]:
    text = read_text(path)
    with tempfile.TemporaryDirectory() as folder:  # praatio takes only a file, and only with plain line ends
        (plain := Path(folder, "plain.TextGrid")).write_text(text, encoding="utf-8")
        try:
            return list(textgrid.openTextgrid(str(plain), includeEmptyIntervals=False, reportingMode="silence").tiers)
        except Exception as error:  # its parser fails in many ways
            raise UserError(
                f"{path}: not a TextGrid that Praat would write ({' '.join(str(error).split())[:200]})"
            ) from None


def _with_named_speakers(tiers: list[list[Entry]]) -> list[list[Entry]]:
    """A tier `speaker`, beside tiers that are nobody's, tells who speaks in them."""
    names = next((tier for tier in tiers if SPEAKERS.fullmatch(tier[0].speaker or "")), None)
    if names is None or all(tier[0].speaker for tier in tiers) or any(len(each.text.split()) > 3 for each in names):
        return tiers

    def named(entry: Entry) -> Entry:
        place = bisect.bisect_right(names, (entry.start + entry.end) / 2, key=lambda name: name.start)
        return replace(entry, speaker=entry.speaker or names[max(place - 1, 0)].text)

    return [list(map(named, tier)) for tier in tiers if tier is not names]


def _annotates(tier: list[Entry], earlier: list[list[Entry]], tiers: list[list[Entry]]) -> bool:
    """Whatever its name: it has an earlier tier's intervals, or lies over the two that hold the most text."""
    bounds = {(entry.start, entry.end) for entry in tier}
    if bounds <= {(entry.start, entry.end) for other in earlier for entry in other}:
        return True
    main = sorted(tiers, key=lambda other: -sum(len(entry.text) for entry in other))[:2]
    return all(tier is not other for other in main) and covered_share(tier, [*main[0], *main[1]]) > COVERED
