import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydantic import ValidationError

from espnet_cot.data.manifests import Exchange
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset, rendered_sizes
from espnet_cot.models.speechlm.sequences.fields import STANDARD
from espnet_cot.models.speechlm.sequences.render import rows_of
from espnet_cot.models.speechlm.sequences.vocabulary import Vocabulary
from tests.invented import utterance
from tests.tiny_model import CHAINS, COT, HEADS, make_bundle, make_examples, make_fields


@pytest.mark.parametrize("head", ["depth", "delay"])
@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_each_prompt_is_a_prefix_of_its_training_sequence_and_stops_at_its_target(head, chain):
    renderer = make_bundle(head).renderer
    for fields in make_fields(5).values():
        spans = renderer.render(chain, fields)
        for link in chain.links:
            prompt = renderer.render(chain, {name: value for name, value in fields.items() if name != link.target})
            assert np.array_equal(rows_of(prompt), rows_of(spans[: len(prompt)]))
            assert spans[len(prompt)].target_of == link.task


def test_the_printed_example_marks_the_targets():
    renderer, speech = make_bundle().renderer, np.zeros((4, 3), np.uint16)
    fields = {
        "user_speech": speech,
        "transcript": "red train",
        "reply": "blue",
        "voice": speech[:1],
        "reply_speech": speech[:2],
    }
    assert renderer.describe(renderer.render(COT, fields)) == (
        "<start> <asr> <speech> [user_speech: 4 frames] <text> *red train <end>* "
        "<reply> <text> red train <text> *blue <end>* "
        "<tts> <text> blue <voice> [voice: 1 frames] <speech> *[reply_speech: 2 frames] <end>*"
    )


@given(
    arrays(np.uint16, st.tuples(st.integers(0, 9), st.just(3)), elements=st.integers(0, 15)),
    st.booleans(),
    st.booleans(),
)
def test_laying_speech_out_can_be_undone(units, delayed, ended):
    vocabulary = Vocabulary(10, (16, 16, 16), (0, 1, 2) if delayed else (0, 0, 0))
    assert np.array_equal(vocabulary.speech_units(vocabulary.speech_rows(units, ended=ended), len(units)), units)


def test_the_voice_prompt_never_holds_the_reply_s_audio():
    reply, overlapping, other, user = (
        utterance("B", 5, 9),
        utterance("B", 7, 12),
        utterance("B", 20, 21),
        utterance("A", 0, 1),
    )
    units = {turn.id: np.full((5, 1), turn.start, np.uint16) for turn in (reply, overlapping, other, user)}
    exchanges = [Exchange(turn.id, user, turn) for turn in (reply, overlapping, other)]

    def prompts(examples):
        return {
            examples.fields(exchanges[0], {"voice": STANDARD["voice"]}, np.random.default_rng(seed))["voice"].tobytes()
            for seed in range(20)
        }

    assert prompts(ChainDataset(TurnTable.of(exchanges), units, 2)) == {units[other.id][:2].tobytes()}
    assert prompts(ChainDataset(TurnTable.of(exchanges[:2]), units, 2)) == {b""}


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ([{"task": "a", "given": ["reply"], "target": "reply"}], "already in the sequence"),
        ([{"task": "a", "target": "reply_speech"}, {"task": "b", "target": "reply"}], "last link only"),
    ],
)
def test_a_chain_that_cannot_be_decoded_is_refused(links, message):
    with pytest.raises(ValidationError, match=message):
        Chain.model_validate({"links": links})


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("chain", CHAINS)
def test_the_index_has_each_example_s_rendered_length(head, chain):
    renderer, examples, chain = make_bundle(head).renderer, make_examples(5), CHAINS[chain]
    rng = np.random.default_rng(0)
    fields = (
        examples.fields(each, chain.all_fields, rng) | examples.history(each, chain) for each in examples.of(chain)
    )
    longest_voice = {"voice": np.zeros((examples.voice_frames, 3), np.uint16)}
    rows = [sum(len(rows_of(renderer.render(part, own | longest_voice))) for part in chain.sequences) for own in fields]
    assert rendered_sizes(chain, examples, renderer).rows.tolist() == rows
