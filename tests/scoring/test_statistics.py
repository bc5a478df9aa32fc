import numpy as np
import pytest
import scipy.stats

from espnet_cot.scoring.kinds import Kind
from espnet_cot.scoring.statistics import Resampler

PERCENT, PLAIN = Kind(), Kind("plain")


def test_errors_are_pooled_over_words_and_not_averaged_over_exchanges():
    assert Resampler(["a", "a"], 10).interval([(1, 1), (0, 9)], PERCENT) == {"value": 10, "low": None, "high": None}


def test_the_interval_resamples_conversations():
    ratios = [(index // 10 % 2, 1) for index in range(400)]
    apart, together = (
        Resampler([str(i // size) for i in range(400)], 2000).interval(ratios, PERCENT) for size in (1, 10)
    )
    assert apart["high"] - apart["low"] == pytest.approx(2 * 1.96 * 50 / np.sqrt(400), rel=0.1)
    assert together["high"] - together["low"] == pytest.approx(2 * 1.96 * 50 / np.sqrt(40), rel=0.1)


def test_the_paired_test_agrees_with_scipy():
    rng = np.random.default_rng(0)
    shared = rng.normal(scale=10, size=40)  # which an unpaired test would take for noise
    first, second = shared + rng.normal(0.4, size=40), shared + rng.normal(size=40)
    ours = Resampler([str(n) for n in range(40)], 10_000).difference(
        [(value, 1) for value in first], [(value, 1) for value in second], PLAIN
    )

    def gap(left, right, axis):
        return left.mean(axis) - right.mean(axis)

    interval = scipy.stats.bootstrap(
        (first, second), gap, paired=True, method="percentile", rng=rng
    ).confidence_interval
    p = scipy.stats.permutation_test((first, second), gap, permutation_type="samples", rng=rng).pvalue
    assert ours == pytest.approx(
        {"value": gap(first, second, 0), "low": interval[0], "high": interval[1], "p": p}, abs=0.025
    )


def test_a_system_does_not_differ_from_itself():
    ratios = [(index % 3, 2) for index in range(12)]
    difference = Resampler([str(index // 2) for index in range(12)], 100).difference(ratios, ratios, PERCENT)
    assert difference == {"value": 0, "low": 0, "high": 0, "p": 1}
