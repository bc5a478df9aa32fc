"""Texts that a chain is given at inference, and typed texts for a model that knows few characters."""

import json
import re

import pytest
from hypothesis import given, strategies

import espnet_cot
from espnet_cot.api.spelling import respelt
from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.decoding.decoder import Decoder
from espnet_cot.models.speechlm.sequences.text import SentencePieces
from tests.invented import babble, put
from tests.serving import add_persona, with_chain

QUESTION = babble(0.6), 8000
LETTERS = SentencePieces.fit(["the quick brown fox jumps over the lazy dog's"], 40)


@pytest.fixture(scope="module")
def folder(talker, tmp_path_factory):
    return with_chain(talker, tmp_path_factory.mktemp("persona") / "model", add_persona)


@pytest.fixture(scope="module")
def model(folder):
    return espnet_cot.load(folder, settings=["decode.max_text_pieces=6", "decode.max_speech_seconds=0.2"])


def test_a_persona_is_in_the_reply_s_prompt_alike_in_a_batch_and_in_a_conversation(model, monkeypatch):
    prompts, prompt = [], Decoder._prompt

    def watched(decoder, context, sequence, known):
        prompts.append(model.bundle.renderer.describe(model.bundle.renderer.render(sequence, known[0])))
        return prompt(decoder, context, sequence, known)

    monkeypatch.setattr(Decoder, "_prompt", watched)
    response = model.respond(QUESTION, given={"persona": "Green garden"})
    assert "<reply> <text> green garden <text>" in prompts[1] and response.texts["persona"] == "green garden"
    assert model.conversation(given={"persona": "green garden"}).respond(QUESTION).texts == response.texts


def test_a_given_target_is_spoken_and_not_written(model):
    response = model.respond(QUESTION, given={"persona": "red", "reply": "blue train"})
    assert response.reply == "blue train" and response.transcript and len(response.audio.samples)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({}, "add --given persona=TEXT"),
        ({"persona": " "}, "the persona is empty"),
        ({"person": "red"}, "has no person; its texts are: persona, transcript, reply"),
        ({"persona": "red", "user_speech": "red"}, "has no user_speech"),
    ],
)
def test_a_text_that_is_lacking_or_unknown_is_named(model, texts, message):
    with pytest.raises(UserError, match=message):
        model.respond(QUESTION, given=texts)


def test_a_label_is_always_one_of_its_values_and_each_can_be_reached(talker, tmp_path):
    values = ["red", "red train table", "Blue"]

    def add_mood(chain):
        chain["links"].insert(1, {"task": "reply", "given": ["transcript"], "target": "mood"})
        chain["fields"] = {"mood": {"values": values}}

    settings = ["decode.max_text_pieces=1", "decode.fields.mood.temperature=100"]
    model = espnet_cot.load(with_chain(talker, tmp_path / "model", add_mood), settings=settings)
    chain = model.chain.with_links(model.chain.links[1:2])
    decoded = model.bundle.decoder(model.settings.decode).decode(
        chain, {str(n): {"transcript": "a"} for n in range(40)}
    )
    assert {(each.texts["mood"].cleaned, each.texts["mood"].truncated) for each in decoded.values()} == {
        (value, False) for value in values
    }
    assert model.checked_given({"mood": " blue"}) == {"mood": "Blue"}
    with pytest.raises(UserError, match="the mood must be one of: red, red train table, Blue"):
        model.respond(QUESTION, given={"mood": "green"})


def test_the_command_takes_a_persona(folder, tmp_path, capsys):
    arguments = ["respond", f"--model={folder}", str(put(tmp_path / "in.wav", *QUESTION)), f"--out={tmp_path}"]
    assert main([*arguments, "--given", "persona=red=blue"]) == 0
    assert json.loads(capsys.readouterr().out)["persona"] == "red=blue"
    with pytest.raises(SystemExit):
        main([*arguments, "--given", "red"])
    assert "expected FIELD=TEXT" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("typed", "taken", "lost"),
    [
        ("Hello, how are you?", "hello how are you", ""),
        ("It\u2019s a well-known caf\u00e9!", "it's a well known cafe", ""),
        ("the\u00a0dog", "the dog", ""),
        ("That is $5.", "that is five dollars", ""),
        ("red \u2603 \u4f60", "red", "\u2603\u4f60"),
    ],
)
def test_a_typed_text_is_spelt_as_the_corpus_was(typed, taken, lost):
    assert respelt(typed, LETTERS) == (taken, lost)


@given(strategies.text(max_size=30))
def test_any_text_comes_out_known_and_a_known_one_as_it_was(text):
    taken, lost = respelt(text, LETTERS)
    assert not LETTERS.unknown(taken) and respelt(taken, LETTERS) == (taken, "")
    assert not re.search("[A-Za-z0-9]", lost)
