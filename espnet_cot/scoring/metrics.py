"""Text metrics, as each exchange's numerator and denominator."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import jiwer
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from espnet_cot.scoring.kinds import Ratio
from espnet_cot.text.noise_tags import NOISE_TAG
from espnet_cot.text.numbers import MONTHS
from espnet_cot.text.spoken import spoken_form

ROUGE_KINDS = ("rouge1", "rouge2", "rougeL")
# `spoken_form` drops other scripts, but their words are still right or wrong.
OTHER_SCRIPT = re.compile(r"([^\W\x00-\u036f\u1e00-\u218f]+)")
MONTH = "|".join(MONTHS).lower()
# One written form has several readings: 100 is `a hundred` too, and `May 5` is `May five` or `May the fifth`.
SAME_WORDS = (
    (r"\bAy\b", "A"),
    (r"(?i)\ba (?=(?:hundred|thousand|million|billion|dollar)\b)", "one "),
    (r"(?i)\bone (?=(?:half|third|quarter)\b)", "a "),
)
SAME_FIGURES = (
    (r"(\d|\bone) ([ap]) m\b", r"\1 \2m"),
    (rf"\b({MONTH}) (?:the )?(\d\d?)(?:st|nd|rd|th)\b", r"\1 \2"),
    (rf"\b({MONTH}) one\b", r"\1 1"),
    (rf"\b(?:the )?(\d\d?)(?:st|nd|rd|th) (?:of )?({MONTH})\b", r"\1 \2"),
)


class SpokenNormaliser:
    """Whisper's normaliser on the spoken form. Alone, it makes `1030` of `ten thirty` but `10 30` of `10:30`."""

    def __init__(self, spellings: Mapping[str, str] | None = None) -> None:
        self._whisper = EnglishTextNormalizer(spellings or {})

    def __call__(self, text: str) -> str:
        runs = OTHER_SCRIPT.split(NOISE_TAG.sub(" ", text))
        text = " ".join(run if place % 2 else spoken_form(run) for place, run in enumerate(runs))
        for pattern, same in SAME_WORDS:
            text = re.sub(pattern, same, text)
        text = self._whisper(text)
        for pattern, same in SAME_FIGURES:
            text = re.sub(pattern, same, text)
        return text.strip()


class TextMetrics:
    """Both sides of every comparison pass through one normaliser: by default, Whisper's for English."""

    def __init__(
        self, spellings: Mapping[str, str] | None = None, normalise: Callable[[str], str] | None = None
    ) -> None:
        self.normalise = functools.lru_cache(maxsize=1 << 16)(normalise or EnglishTextNormalizer(spellings or {}))

    def word_errors(self, reference: str, hypothesis: str) -> Ratio:
        """A reference of fillers alone has no words, and all that is heard in it counts as inserted."""
        return _errors(jiwer.process_words(self.normalise(reference), self.normalise(hypothesis)))

    def pooled_wer(self, references: Sequence[str], hypotheses: Sequence[str]) -> float:
        """In percent."""
        errors, words = map(sum, zip(*map(self.word_errors, references, hypotheses), strict=True))
        return 100 * errors / max(words, 1)

    def character_errors(self, reference: str, hypothesis: str) -> Ratio:
        return _errors(jiwer.process_characters(self.normalise(reference), self.normalise(hypothesis)))

    def word_differences(self, reference: str, hypothesis: str) -> list[tuple[str, str, str]]:
        """Runs of words: `equal`, `substitute`, `delete` or `insert`, then the reference's and the hypothesis's."""
        aligned = jiwer.process_words(self.normalise(reference), self.normalise(hypothesis))
        [wanted], [found], [runs] = aligned.references, aligned.hypotheses, aligned.alignments
        return [
            (
                run.type,
                " ".join(wanted[run.ref_start_idx : run.ref_end_idx]),
                " ".join(found[run.hyp_start_idx : run.hyp_end_idx]),
            )
            for run in runs
        ]

    def holds(self, word: str | None, text: str) -> Ratio:
        """With no word to look for, an exchange does not count."""
        if not word:
            return 0, 0
        # The normaliser joins numbers across a full stop: "It is 7. Seven days" would hold only 77.
        parts = (text, *re.split(r"(?<=[.!?])\s", text))
        return int(any(f" {self.normalise(word).strip()} " in f" {self.normalise(part)} " for part in parts)), 1

    def rouge(self, reference: str, hypothesis: str) -> dict[str, Ratio]:
        from rouge_score.rouge_scorer import RougeScorer  # brings nltk, which selection can do without

        scores = RougeScorer(ROUGE_KINDS).score(self.normalise(reference), self.normalise(hypothesis))
        return {kind: (scores[kind].fmeasure, 1) for kind in ROUGE_KINDS}

    def meteor(self, reference: str, hypothesis: str) -> Ratio:
        """Needs WordNet."""
        from nltk.translate.meteor_score import single_meteor_score

        return single_meteor_score(self.normalise(reference).split(), self.normalise(hypothesis).split()), 1

    def distinct(self, texts: Sequence[str], n: int) -> list[Ratio]:
        """Distinct n-grams over all n-grams. The texts that use one share its credit; one with none counts as one."""
        from nltk import ngrams

        grams = [list(ngrams(self.normalise(text).split(), n)) for text in texts]
        uses = Counter(gram for of_text in grams for gram in of_text)
        return [(sum(1 / uses[gram] for gram in of_text), max(len(of_text), 1)) for of_text in grams]


def _errors(counts: jiwer.WordOutput | jiwer.CharacterOutput) -> Ratio:
    wrong = counts.substitutions + counts.deletions
    return wrong + counts.insertions, wrong + counts.hits
