import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.data.marks import NO_MARKS, Marks, copies


def said(*exchanges):
    return Marks(NO_MARKS.audio, np.unique(np.array(exchanges, np.uint64)), NO_MARKS.speakers)


def test_a_call_is_not_trained_on_where_an_excerpt_of_it_is_held_out():
    marks = {"long": said(*range(10)), "other": said(20, 21, 22, 30), "excerpt": said(3, 4), "new": said(30, 31, 32)}
    assert copies(marks, {"long": "train", "other": "train", "excerpt": "test", "new": "test"}) == {"long": "test"}


@given(st.lists(st.tuples(st.sampled_from(["train", "dev", "test"]), st.sets(st.integers(0, 12))), max_size=8))
def test_what_is_left_to_train_on_holds_no_test_call(calls):
    sets = {str(number): own for number, (own, _) in enumerate(calls)}
    marks = {str(number): said(*exchanges) for number, (_, exchanges) in enumerate(calls)}
    left_out = copies(marks, sets)
    seen = Marks.union(marks[name] for name, own in sets.items() if own != "test" and name not in left_out)
    assert not any(seen.holds(marks[name]) for name, own in sets.items() if own == "test")
