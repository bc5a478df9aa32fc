"""WER, as the joint stages count it."""

from typing import TYPE_CHECKING

from espnet_cot.models.joint.alphabet import plain

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import TextMetrics


def transcript_metrics() -> "TextMetrics":
    """The model writes as its corpus does, so nothing but case and punctuation is forgiven."""
    from espnet_cot.scoring.metrics import TextMetrics

    return TextMetrics(normalise=plain)
