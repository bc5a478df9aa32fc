"""Alignments, as the count of frames for each symbol: forced, read off a CTC path, or fitted to durations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from espnet_cot.models.joint.alphabet import BLANK, Symbols, least_counts, with_blanks

Floats = npt.NDArray[np.float32]


class Aligned(NamedTuple):
    symbols: Symbols
    counts: Symbols  # a blank may have no frame


def force(log_probs: Floats, frames: Sequence[int], texts: Sequence[Symbols]) -> list[Aligned]:
    """Viterbi, over [texts, frames, alphabet]. Each text must fit into its frames."""
    rows, sizes = np.arange(len(texts)), np.array([len(text) for text in texts])
    symbols = np.zeros((len(texts), max(sizes)), np.int64)
    for row, text in enumerate(texts):
        symbols[row, : len(text)] = text
    scores = np.take_along_axis(log_probs, symbols[:, None, :], axis=2)
    skip = np.where(symbols != np.roll(symbols, 2, axis=1), 0, -np.inf)  # past a blank, between unlike characters
    best = np.full((len(texts), symbols.shape[1] + 2), -np.inf)  # two states of padding come first
    best[:, 2] = 0
    moves, ended = np.zeros((max(frames), *symbols.shape), np.int8), np.array(frames) <= np.c_[: max(frames)]
    for frame in range(max(frames)):
        options = np.stack([best[:, 2:], best[:, 1:-1], best[:, :-2] + skip])
        moves[frame] = options.argmax(axis=0)
        best[:, 2:] = np.where(ended[frame, :, None], best[:, 2:], options.max(axis=0) + scores[:, frame])
    states, counts = sizes - 1 - (best[rows, sizes] > best[rows, sizes + 1]), np.zeros_like(symbols)
    for frame in reversed(range(max(frames))):
        counts[rows, states] += ~ended[frame]
        states = states - moves[frame, rows, states] * ~ended[frame]
    return [Aligned(text, counts[row, : len(text)]) for row, text in enumerate(texts)]


def best_path(log_probs: Floats) -> tuple[Aligned, Floats]:
    """Of [frames, alphabet], with each character's confidence: its highest probability."""
    path = log_probs.argmax(axis=1)
    starts = (path != BLANK) & (path != np.r_[BLANK, path[:-1]])
    states = 2 * starts.cumsum() - (path != BLANK)
    symbols = with_blanks(path[starts])
    confidences = np.zeros(len(symbols), np.float32)
    np.maximum.at(confidences, states, np.exp(log_probs.max(axis=1)))
    return Aligned(symbols, np.bincount(states, minlength=len(symbols))), confidences[1::2]


def fit(symbols: Symbols, durations: Floats, frames: int) -> Aligned:
    """Whole counts in proportion to `durations`, which add up to `frames`, or to as few more as CTC needs."""
    least = least_counts(symbols)
    ends = np.cumsum(np.maximum(durations.astype(float) - least, 1e-6))
    # The ends are rounded, and not the counts, so that errors do not add up.
    spare = np.round(ends / ends[-1] * max(frames - least.sum(), 0)).astype(np.int64)
    return Aligned(symbols, least + np.diff(spare, prepend=0))
