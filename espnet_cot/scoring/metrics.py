"""Text metrics as a numerator and a denominator per exchange, with intervals from resampling conversations."""

from collections.abc import Mapping, Sequence

import jiwer
import numpy as np
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

Ratio = tuple[float, float]
ROUGE_KINDS = ("rouge1", "rouge2", "rougeL")


class TextMetrics:
    """Both sides of every comparison pass through Whisper's English normaliser."""

    def __init__(self, spellings: Mapping[str, str] | None = None) -> None:
        self._normalise = EnglishTextNormalizer(spellings or {})

    def word_errors(self, reference: str, hypothesis: str) -> Ratio:
        """A reference of fillers alone has no words, and all that is heard in it counts as inserted."""
        reference, hypothesis = self._normalise(reference), self._normalise(hypothesis)
        counts = jiwer.process_words(reference, hypothesis)
        return counts.substitutions + counts.deletions + counts.insertions, len(reference.split())

    def rouge(self, reference: str, hypothesis: str) -> dict[str, Ratio]:
        from rouge_score.rouge_scorer import RougeScorer  # brings nltk, which selection can do without

        scores = RougeScorer(ROUGE_KINDS).score(self._normalise(reference), self._normalise(hypothesis))
        return {kind: (scores[kind].fmeasure, 1) for kind in ROUGE_KINDS}


def percent_with_interval(
    ratios: Sequence[Ratio], conversations: Sequence[str], resamples: int
) -> dict[str, float | None]:
    """The pooled `value`, and a 95% bootstrap interval: `low` and `high`. One conversation gives no interval."""
    _, groups = np.unique(conversations, return_inverse=True)
    sums = np.stack([np.bincount(groups, column) for column in np.array(ratios, float).T], axis=1)
    value = _percent(sums)
    if len(sums) < 2:
        return {"value": value, "low": None, "high": None}
    rng = np.random.default_rng(0)
    resampled = [_percent(sums[rng.integers(len(sums), size=len(sums))]) for _ in range(resamples)]
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return {"value": value, "low": low, "high": high}


def _percent(sums: np.ndarray) -> float:
    numerator, denominator = sums.sum(axis=0)
    return float(100 * numerator / max(denominator, 1))
