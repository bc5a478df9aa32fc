"""How a metric is pooled over exchanges, which way is better, and how it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# One exchange's part in a metric's numerator and denominator. A mean over classes has such a pair for each.
Ratio = tuple[float, ...]


@dataclass(frozen=True)
class Kind:
    scale: Literal["percent", "plain", "exponential"] = "percent"
    higher_is_better: bool = True
    digits: int = 1


# By the end of a metric's name, in the order of the tables.
KINDS = {
    **dict.fromkeys(("wer", "cer"), Kind(higher_is_better=False)),
    **dict.fromkeys(("rouge1", "rouge2", "rougeL", "meteor", "needed_word", "accuracy", "macro_f1"), Kind()),
    "perplexity": Kind("exponential", higher_is_better=False, digits=0),
    **dict.fromkeys(("distinct1", "distinct2"), Kind()),
    **dict.fromkeys(("dnsmos", "utmos"), Kind("plain", digits=2)),
    **dict.fromkeys(("speaker_similarity", "emotion_similarity"), Kind("plain", digits=3)),
    "emotion_rank": Kind("plain", higher_is_better=False, digits=2),
    **dict.fromkeys(("unfinished_share", "share"), Kind(higher_is_better=False)),
    "score": Kind("plain", digits=2),
    "cost": Kind("plain", higher_is_better=False, digits=2),
    "parameters": Kind("plain", higher_is_better=False),
    "real_time_factor": Kind("plain", higher_is_better=False, digits=3),
}
PARTS = ("given_transcript", "asr", "text", "speech", "selected_speech")


def kind_of(metric: str) -> Kind:
    return KINDS[_ending(metric)]


def table_order(metric: str) -> tuple[int, int, str]:
    part = metric.removesuffix(f"_{_ending(metric)}")
    return PARTS.index(part) if part in PARTS else len(PARTS), list(KINDS).index(_ending(metric)), metric


def f1_parts(classes: Sequence[str], truth: str, guess: str) -> Ratio:
    """A class's F1 is twice its hits, over the times that it was the truth or the guess."""
    pairs = ((2 * (truth == guess == each), (truth == each) + (guess == each)) for each in classes)
    return tuple(part for pair in pairs for part in pair)


def _ending(metric: str) -> str:
    return next(ending for ending in KINDS if metric.endswith(ending))
