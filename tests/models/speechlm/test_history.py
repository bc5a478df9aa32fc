import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.models.speechlm.sequences.history import HISTORY, HistorySettings, Said
from tests.tiny_model import CHAINS, COT, make_bundle, make_examples

TURNS = st.lists(st.builds(Said, st.sampled_from(["user", "agent"]), st.text("ab", max_size=9)), max_size=8)


@given(TURNS, st.integers(1, 6), st.integers(1, 20))
def test_the_newest_pieces_are_kept_and_all_that_the_budget_cut_is_counted(history, turns, budget):
    fitted = HistorySettings(turns=turns, max_pieces=budget).fit(history, lambda text: list(text.encode()))
    wanted, kept = "".join(said.text for said in history[-turns:]), b"".join(bytes(own) for _, own in fitted.turns)
    assert len(kept) <= budget and wanted.endswith(kept.decode())
    assert fitted.cut_pieces == len(wanted) - len(kept)
    assert bool(fitted.cut_pieces) == (len(wanted) > budget)


def test_an_exchange_has_the_turns_before_it_which_carry_no_loss():
    examples, chain, renderer = make_examples(3), CHAINS["cot_history"], make_bundle().renderer
    first, second, third = examples.table.exchanges
    assert examples.history(first, chain) == {HISTORY: ()} and examples.history(third, COT) == {}
    turns = [("user", first.turn.text), ("agent", "mine"), ("user", second.turn.text), ("agent", second.reply.text)]
    history = examples.history(third, chain, {("agent", first.reply.id): "mine"})
    assert list(history[HISTORY]) == turns
    spans = renderer.render(chain, examples.fields(third, chain.all_fields, np.random.default_rng(0)) | history)
    assert [span.target_of for span in spans if span.field == HISTORY] == [None] * 4
