import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.training.batching import Place, Schedule, pack


@given(st.lists(st.integers(1, 50), min_size=1, max_size=60), st.integers(1, 120))
def test_packing_keeps_every_example_and_the_budget(lengths, budget):
    lengths = np.array(lengths)
    batches = pack(np.arange(len(lengths)), lengths, budget)
    assert np.concatenate(batches).tolist() == list(range(len(lengths)))
    assert all(lengths[batch].sum() <= budget or len(batch) == 1 for batch in batches)
    assert all(
        lengths[batch].sum() + lengths[following[0]] > budget for batch, following in itertools.pairwise(batches)
    )


def test_an_epoch_holds_each_group_by_its_weight():
    schedule = Schedule([np.full(10, 3), np.full(20, 2), np.full(4, 1)], [1, 0.5, 2], budget=10, seed=0)
    first, second = (np.bincount(np.concatenate(schedule.epoch(epoch)), minlength=34) for epoch in (0, 1))
    assert (first[:10] == 1).all() and first[10:30].sum() == 10 and (first[30:] == 2).all()
    assert (first != second).any()


def test_a_run_can_start_at_any_place():
    schedule = Schedule([np.arange(1, 12)], [1], budget=15, seed=1)
    whole = [(place, batch.tolist()) for place, batch in itertools.islice(schedule.starting_at(Place()), 30)]
    rest = [(place, batch.tolist()) for place, batch in itertools.islice(schedule.starting_at(whole[13][0]), 17)]
    assert rest == whole[13:]
