import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import f1_score

from espnet_cot.scoring.kinds import Kind, f1_parts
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


def test_macro_f1_is_scikit_learn_s():
    rng, classes = np.random.default_rng(0), ["a", "b", "c", "never said"]
    truths, guesses = rng.choice(classes[:3], (2, 40)).tolist()
    parts = [f1_parts(classes, *pair) for pair in zip(truths, guesses, strict=True)]
    found = Resampler([str(n // 4) for n in range(40)], 50).interval(parts, Kind())
    assert found["value"] == pytest.approx(100 * f1_score(truths, guesses, average="macro"))


@pytest.mark.parametrize(("of_seeds", "of_examples"), [(3, 0.3), (1, 4), (0, 4)])
def test_intervals_over_three_seeds_cover_the_truth_whichever_source_of_noise_is_larger(of_seeds, of_examples):
    rng, resampler, kind = np.random.default_rng(0), Resampler([str(n) for n in range(20)], 200), Kind("plain")
    covered, false_alarms = [], []
    for _ in range(300):
        values = 50 + rng.normal(0, of_examples, 20) + rng.normal(0, of_seeds, (2, 3, 1)) + rng.normal(0, 1, (2, 3, 20))
        first, second = np.stack([values, np.ones_like(values)], axis=-1)
        found = resampler.over_seeds(first, kind)
        covered.append(found["low"] < 50 < found["high"])
        false_alarms.append(resampler.difference_over_seeds(first, second, kind)["p"] < 0.05)
    assert found["deviation"] == pytest.approx(values[0].mean(axis=1).std(ddof=1))
    assert 0.9 < np.mean(covered) < 0.99 and np.mean(false_alarms) < 0.08
