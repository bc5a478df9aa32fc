from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.console.errors import UserError
from espnet_cot.data.settings import SplitSettings
from espnet_cot.data.splits import assign_sets


@given(st.lists(st.text(min_size=1, max_size=4), min_size=3, max_size=40, unique=True), st.integers(3, 40))
def test_every_set_is_filled_and_adding_calls_moves_none(names, first):
    before, lent = assign_sets(dict.fromkeys(names[:first]), SplitSettings(), {})
    after, _ = assign_sets(dict.fromkeys(names), SplitSettings(), lent)
    assert set(before.values()) == {"train", "dev", "test"}
    assert before.items() <= after.items()


def test_a_large_corpus_gets_its_shares():
    sets, lent = assign_sets(
        {f"call{n}": None for n in range(20_000)}, SplitSettings(dev_share=0.1, test_share=0.2), {}
    )
    assert Counter(sets.values()) == pytest.approx({"train": 14_000, "dev": 2000, "test": 4000}, abs=200)
    assert not lent


def test_named_calls_are_the_whole_of_their_set():
    sets, _ = assign_sets({f"call{n}": None for n in range(200)}, SplitSettings(test_calls=["call7"]), {})
    assert [name for name, own in sets.items() if own == "test"] == ["call7"]


def test_a_corpus_keeps_its_own_split():
    own = {"a": "test", "b": "dev", "c": "train"}
    assert assign_sets(own, SplitSettings(), {})[0] == own


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [("ab", SplitSettings(), "need one each"), ("abc", SplitSettings(dev_calls=["z"]), "names z")],
)
def test_an_impossible_split_is_refused(names, settings, message):
    with pytest.raises(UserError, match=message):
        assign_sets(dict.fromkeys(names), settings, {})


def test_a_named_set_never_borrows_from_another_corpus():
    with pytest.raises(UserError, match="set office gives no exchange"):
        assign_sets(dict.fromkeys("abcdef"), SplitSettings(), {}, ["train", "dev", "office"])


def test_a_set_that_a_corpus_lacks_is_drawn_from_its_training_data_unless_conf_fixes_that():
    own = {f"call{n}": "train" for n in range(200)} | {"held": "test"}
    fixed = {f"call{n}" for n in range(100)}
    sets, _ = assign_sets(own, SplitSettings(), {}, fixed=fixed)
    assert [name for name in sets if sets[name] == "test"] == ["held"]
    assert "dev" in sets.values() and {sets[name] for name in fixed} == {"train"}


def test_a_call_may_be_named_by_its_place_unless_one_has_that_very_name():
    settings = SplitSettings(dev_calls=["#3"], test_calls=["#2"])
    sets, _ = assign_sets(dict.fromkeys(["c", "b", "a", "#2"]), settings, {})
    assert sets == {"#2": "test", "a": "train", "b": "dev", "c": "train"}
