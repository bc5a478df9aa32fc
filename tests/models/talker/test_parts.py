import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.models.talker.aligner import best_lengths
from espnet_cot.models.talker.layers import Stack, owners_of
from espnet_cot.models.talker.pitch import log_pitch
from espnet_cot.models.talker.settings import StackShape


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4))
def test_packed_sequences_equal_each_alone(lengths):
    torch.manual_seed(0)
    stack, rows = Stack(StackShape(layers=2, width=8, hidden=8, kernel=5)).eval(), torch.randn(sum(lengths), 8)
    alone = [stack(own, owners_of([len(own)], "cpu")) for own in rows.split(lengths)]
    torch.testing.assert_close(stack(rows, owners_of(lengths, "cpu")), torch.cat(alone), atol=1e-5, rtol=1e-4)


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 99))
def test_alignment_finds_the_best_of_all_paths(symbols, spare, seed):
    steps = symbols + spare
    scores = np.random.default_rng(seed).normal(size=(steps, symbols)).astype(np.float32)
    paths = [np.diff([0, *cuts, steps]) for cuts in itertools.combinations(range(1, steps), symbols - 1)]
    best = max(paths, key=lambda lengths: scores[range(steps), np.repeat(range(symbols), lengths)].sum())
    assert best_lengths(scores).tolist() == best.tolist()


def test_pitch_follows_a_voice_and_bridges_its_pauses():
    hertz = np.repeat([110.0, 0, 150], 8000)
    wave = sum(np.sin(2 * np.pi * n * np.cumsum(hertz) / 16_000) / n for n in range(1, 6)) * (hertz > 0)
    found = np.exp(log_pitch(wave.astype(np.float32), 16_000, 75))
    assert found[5:20] == pytest.approx(110, rel=0.02) and found[55:70] == pytest.approx(150, rel=0.02)
    assert 110 < found[37] < 150
