"""WER, as the joint stages count it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from espnet_cot.joint.alphabet import plain

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import TextMetrics


def transcript_metrics() -> "TextMetrics":
    """The model writes as its corpus does, so nothing but case and punctuation is forgiven."""
    from espnet_cot.scoring.metrics import TextMetrics

    return TextMetrics(normalise=plain)


def pooled_wer(metrics: "TextMetrics", truths: Sequence[str], texts: Sequence[str]) -> float:
    errors, words = map(sum, zip(*map(metrics.word_errors, truths, texts), strict=True))
    return 100 * errors / max(words, 1)
