"""Transcripts with errors of a chosen rate, to see how far they reach into the reply."""

from collections.abc import Sequence

import numpy as np


def corrupted(text: str, rate: float, vocabulary: Sequence[str], rng: np.random.Generator) -> str:
    """Each word, with chance `rate`, is replaced, dropped, or followed by another, in shares of 2, 1 and 1.

    The draws do not depend on the rate, so a higher rate keeps the errors of a lower one.
    """
    words: list[str] = []
    for word in text.split():
        chance, kind, pick = rng.random(), rng.integers(4), int(rng.integers(len(vocabulary)))
        other = vocabulary[pick] if vocabulary[pick] != word else vocabulary[pick - 1]
        words += [word] if chance >= rate else ([other], [other], [], [word, other])[kind]
    return " ".join(words)
