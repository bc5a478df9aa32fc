from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.data.settings import TurnSettings
from espnet_cot.data.turns import build_exchanges
from tests.invented import utterance


def spans(built):
    return [((e.turn.start, e.turn.end), (e.reply.start, e.reply.end)) for e in built.exchanges]


def reasons(built):
    return {dropped.id: reason for dropped, reason in built.dropped}


def test_a_backchannel_does_not_split_a_turn():
    built = build_exchanges(
        [utterance("A", 0, 2), utterance("B", 2, 2.5, "uh huh"), utterance("A", 3, 5), utterance("B", 6, 8)],
        TurnSettings(),
    )
    assert spans(built) == [((0, 5), (6, 8))]
    assert reasons(built) == {"B2": "backchannel"}


def test_a_wholly_overlapped_utterance_is_dropped_and_a_partly_overlapped_one_is_kept():
    built = build_exchanges([utterance("A", 0, 10), utterance("B", 2, 4), utterance("B", 9, 12)], TurnSettings())
    assert spans(built) == [((0, 10), (9, 12))]
    assert reasons(built) == {"B2": "wholly overlapped"}


def test_a_short_utterance_inside_its_own_turn_stays_in_the_text_as_it_does_in_the_audio():
    said = [utterance("A", 0, 2, "a b c d e"), utterance("A", 3, 4, "well"), utterance("A", 5, 7, "f g h i j")]
    built = build_exchanges([*said, utterance("B", 8, 9)], TurnSettings())
    assert built.exchanges[0].turn.text == "a b c d e well f g h i j"
    assert not built.dropped


def test_a_long_turn_loses_its_back_as_a_reply_and_its_front_as_an_input():
    long_turn = [utterance("B", start, start + 14) for start in (2, 17, 32)]
    built = build_exchanges([utterance("A", 0, 1), *long_turn, utterance("A", 50, 51)], TurnSettings())
    assert spans(built) == [((0, 1), (2, 31)), ((17, 46), (50, 51))]


def test_one_overlong_utterance_costs_its_own_exchanges_and_not_the_call():
    said = [utterance("A", 0, 40), utterance("B", 41, 42), utterance("A", 43, 44)]
    built = build_exchanges(said, TurnSettings())
    assert spans(built) == [((41, 42), (43, 44))]
    assert reasons(built) == {"A0": "turn or reply too long"}


def test_only_the_named_roles_reply():
    said = [utterance("AB"[index % 2], index, index + 1) for index in range(4)]
    built = build_exchanges(said, TurnSettings(reply_roles=["b"]))
    assert spans(built) == [((0, 1), (1, 2)), ((2, 3), (3, 4))]


def test_a_long_gap_parts_a_turn_from_the_next():
    built = build_exchanges(
        [utterance("A", 0, 1), utterance("B", 9, 10), utterance("A", 11, 12)], TurnSettings(max_gap=2.0)
    )
    assert spans(built) == [((9, 10), (11, 12))]
    assert reasons(built) == {"A0": "no adjacent turn"}


def test_custom_texts_are_merged_with_their_utterances():
    said = [utterance("A", 0, 1, german="eins"), utterance("A", 2, 3, german="zwei"), utterance("B", 4, 5)]
    assert build_exchanges(said, TurnSettings()).exchanges[0].turn.custom == {"role": "A", "german": "eins zwei"}


@given(
    st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 60), st.integers(1, 12), st.integers(1, 7)), max_size=25),
    st.builds(TurnSettings, max_seconds=st.sampled_from([8.0, 30.0]), max_gap=st.sampled_from([None, 2.0])),
)
def test_every_word_is_used_or_reported_and_turns_are_in_order(rows, settings):
    said = [
        utterance(side, start, start + length, " ".join(f"w{index}.{n}" for n in range(words)), name=f"u{index}")
        for index, (side, start, length, words) in enumerate(rows)
    ]
    built = build_exchanges(said, settings)
    as_input, as_reply = (
        Counter(w for e in built.exchanges for w in getattr(e, part).text.split()) for part in ("turn", "reply")
    )
    reported = [word for dropped, _ in built.dropped for word in dropped.text.split()]
    assert max([*as_input.values(), *as_reply.values()], default=1) == 1
    assert sorted([*(as_input | as_reply), *reported]) == sorted(word for each in said for word in each.text.split())
    assert len({e.id for e in built.exchanges}) == len(built.exchanges)
    for exchange in built.exchanges:
        assert exchange.turn.speaker != exchange.reply.speaker
        assert exchange.turn.start <= exchange.reply.start
        assert max(exchange.turn.duration, exchange.reply.duration) <= settings.max_seconds


@pytest.mark.parametrize(("second", "replying"), [("Agent", {"B"}), ("other", {"A", "B"})])
def test_only_the_agent_replies_in_a_conversation_that_has_one(second, replying):
    said = [utterance("AB"[n % 2], n, n + 1, role=["caller", second][n % 2]) for n in range(4)]
    built = build_exchanges(said, TurnSettings(agent_roles=["agent", "bot"]))
    assert {exchange.reply.speaker for exchange in built.exchanges} == replying
