import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.models.speechlm.decoding.cleanup import clean_reply, cut_loop
from espnet_cot.models.speechlm.settings import CleanupSettings


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("so i went to the to the to the to the to the", "so i went to the"),
        ("I said we can go, we can go, We can go home", "I said we can go,"),
        ("well " + "no " * 9, "well no"),
        ("no no no i said five five five one", "no no no i said five five five one"),
        ("", ""),
    ],
)
def test_a_transcript_is_cut_where_it_loops_but_not_where_people_repeat_themselves(raw, cleaned):
    assert cut_loop(raw) == cleaned


@pytest.mark.parametrize(
    ("raw", "transcript", "cleaned"),
    [
        ("I see. Yes I see that. And I see more.", None, "I see. Yes I see that. And"),
        ("One two. Three four five. Six seven eight.", "a b", "One two. Three four five."),
        ("one two three four five six seven eight", "a b", "one two three four five six"),
        ("one two three four five", "", "one two three"),
    ],
)
def test_by_the_papers_rules_a_reply_is_cut_at_a_third_repeat_and_back_to_a_sentence_end(raw, transcript, cleaned):
    assert clean_reply(raw, transcript, CleanupSettings(cut_third_pair=True, reply_ratio=3.0, reply_floor=3)) == cleaned


@pytest.mark.parametrize(
    "reply",
    [
        "I went to the bank, to the shop and to the park.",
        "Sure! Boil the water, add the pasta, stir it now and then, and drain it after ten minutes or so.",
        "You need:\n- flour\n  - white\n- eggs",
    ],
)
def test_by_default_only_a_loop_is_cut_from_a_reply(reply):
    assert clean_reply(reply, "How?", CleanupSettings()) == reply
    assert clean_reply(reply + " and so on" * 5, "How?", CleanupSettings()) == reply + " and so on"


@given(st.lists(st.sampled_from(["a", "b", "c.", "d"]), max_size=40))
def test_clean_up_only_cuts_the_end(words):
    for cleaned in (cut_loop(" ".join(words)), clean_reply(" ".join(words), "x y", CleanupSettings())):
        assert cleaned.split() == words[: len(cleaned.split())]
        assert bool(cleaned) == bool(words)
