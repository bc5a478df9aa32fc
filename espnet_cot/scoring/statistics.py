"""Intervals and paired tests. A conversation's exchanges are not independent, so conversations are what is drawn."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import numpy.typing as npt

from espnet_cot.scoring.kinds import Kind, Ratio

Floats = npt.NDArray[np.float64]
Estimate = dict[str, float | None]


class Resampler:
    """Every system and metric gets the same draws, which is what pairs them."""

    def __init__(self, conversations: Sequence[str], resamples: int) -> None:
        names, self._groups = np.unique(conversations, return_inverse=True)
        self.conversations, self._resamples = len(names), resamples

    def interval(self, ratios: Sequence[Ratio], kind: Kind) -> Estimate:
        """The pooled `value`, and a 95% bootstrap interval: `low` and `high`. One conversation gives no interval."""
        sums = self._sums(ratios)
        return self._estimate(_pooled(sums.sum(axis=0), kind), _pooled(self._counts @ sums, kind))

    def difference(self, first: Sequence[Ratio], second: Sequence[Ratio], kind: Kind) -> Estimate:
        """First less second, with its interval, and the two-sided `p` of swapping the two within conversations."""
        ours, theirs = self._sums(first), self._sums(second)
        totals = ours.sum(axis=0), theirs.sum(axis=0)

        def gap(left: Floats, right: Floats) -> Floats:
            return _pooled(left, kind) - _pooled(right, kind)

        observed, moved = gap(*totals), self._swaps @ (theirs - ours)
        as_large = np.abs(gap(totals[0] + moved, totals[1] - moved)) >= abs(observed) * (1 - 1e-9)
        p = float((1 + as_large.sum()) / (1 + self._resamples)) if self.conversations > 1 else None
        return self._estimate(observed, gap(self._counts @ ours, self._counts @ theirs)) | {"p": p}

    @cached_property
    def _counts(self) -> Floats:
        """[resamples, conversations]: how often each was drawn."""
        rng, size = np.random.default_rng(0), self.conversations
        draws = (rng.integers(size, size=size) for _ in range(self._resamples))
        return np.array([np.bincount(draw, minlength=size) for draw in draws], float)

    @cached_property
    def _swaps(self) -> Floats:
        return np.random.default_rng(1).integers(2, size=(self._resamples, self.conversations)).astype(float)

    def _sums(self, ratios: Sequence[Ratio]) -> Floats:
        """[conversations, 2 * classes]"""
        return np.stack([np.bincount(self._groups, column) for column in np.array(ratios, float).T], axis=1)

    def _estimate(self, value: Floats, resampled: Floats) -> Estimate:
        low, high = np.percentile(resampled, [2.5, 97.5]).tolist() if self.conversations > 1 else (None, None)
        return {"value": float(value), "low": low, "high": high}


def _pooled(sums: Floats, kind: Kind) -> Floats:
    """[..., 2 * classes] -> [...], over the classes that occur. Most metrics have one."""
    above, below = sums[..., ::2], sums[..., 1::2]
    ratio = (above / np.where(below > 0, below, 1)).sum(axis=-1) / np.maximum((below > 0).sum(axis=-1), 1)
    return np.exp(ratio) if kind.scale == "exponential" else ratio * (100 if kind.scale == "percent" else 1)
