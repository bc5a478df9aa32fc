"""Intervals and paired tests. A conversation's exchanges are not independent, so conversations are what is drawn."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import numpy.typing as npt
from scipy.special import stdtr, stdtrit

from espnet_cot.scoring.kinds import Kind, Ratio

Floats = npt.NDArray[np.float64]
Estimate = dict[str, float | None]
Runs = Sequence[Sequence[Ratio]]  # by seed, then by exchange

NO_VARIANCE = 1e-18  # but for rounding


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

    def over_seeds(self, runs: Runs, kind: Kind) -> Estimate:
        """The mean of the seeds' figures, their `deviation`, and an interval over both seeds and conversations."""
        values, resampled = self._by_seed(runs, kind)
        estimate = self._t_interval(values.mean(), resampled, values)
        low = estimate["low"] and max(estimate["low"], 0.0) if values.min() >= 0 else estimate["low"]
        return {"value": estimate["value"], "low": low, "high": estimate["high"], "deviation": values.std(ddof=1)}

    def difference_over_seeds(self, first: Runs, second: Runs, kind: Kind) -> Estimate:
        """The two share their conversations, and not their seeds."""
        (ours, ours_resampled), (theirs, theirs_resampled) = self._by_seed(first, kind), self._by_seed(second, kind)
        return self._t_interval(ours.mean() - theirs.mean(), ours_resampled - theirs_resampled, ours, theirs)

    def _by_seed(self, runs: Runs, kind: Kind) -> tuple[Floats, Floats]:
        """Each seed's figure [seeds], and their mean in each resample [resamples]."""
        sums = np.stack([self._sums(ratios) for ratios in runs])
        return _pooled(sums.sum(axis=1), kind), _pooled(self._counts @ sums, kind).mean(axis=0)

    def _t_interval(self, value: float, resampled: Floats, *by_seed: Floats) -> Estimate:
        """Resampling three seeds would miss most of their spread. So variances add, with Satterthwaite's freedom."""
        if (count := self.conversations) < 2:
            return {"value": value, "low": None, "high": None, "p": None}
        parts = [(resampled.var() * count / (count - 1), count - 1)]
        parts += [(each.var(ddof=1) / len(each), len(each) - 1) for each in by_seed if len(each) > 1]
        if (variance := sum(part for part, _ in parts)) < NO_VARIANCE:
            return {"value": value, "low": value, "high": value, "p": float(value**2 < NO_VARIANCE)}
        freedom = variance**2 / sum(part**2 / its_freedom for part, its_freedom in parts)
        reach, p = stdtrit(freedom, 0.975) * variance**0.5, 2 * stdtr(freedom, -abs(value) / variance**0.5)
        return {"value": value, "low": value - reach, "high": value + reach, "p": p}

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
