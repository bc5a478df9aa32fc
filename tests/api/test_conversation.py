import json

import numpy as np
import pytest
from hypothesis import example, given, strategies

import espnet_cot
from espnet_cot.api.conversation import Written
from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.decoding.cleanup import clean, settled_start
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache
from espnet_cot.models.speechlm.sequences.history import HISTORY
from espnet_cot.models.speechlm.settings import CleanupSettings
from tests.invented import babble, put

QUESTIONS = [(babble(0.6, 8000, seed), 8000) for seed in range(5)]


@pytest.fixture(scope="module")
def model(talker):
    return espnet_cot.load(talker, settings=["decode.max_text_pieces=6"])


def test_texts_come_first_and_the_chunks_add_up_to_the_whole_utterance(model):
    events, whole = list(model.conversation().stream(QUESTIONS[0])), model.respond(QUESTIONS[0])
    assert events[:2] == [Written("transcript", whole.transcript), Written("reply", whole.reply)]
    assert [len(chunk.samples) // 1920 for chunk in events[2:]] == [1, 2, 4, 4, 4]
    np.testing.assert_allclose(np.concatenate([chunk.samples for chunk in events[2:]]), whole.audio.samples, atol=1e-5)


def test_the_first_audio_comes_before_the_rest_is_generated(model, monkeypatch):
    feeds, feed = [], PromptCache.feed
    monkeypatch.setattr(PromptCache, "feed", lambda *arguments: feeds.append(1) or feed(*arguments))
    before_audio = []
    for seconds in (0.4, 20):
        feeds.clear()
        events = model.conversation(settings=[f"decode.max_speech_seconds={seconds}"]).stream(QUESTIONS[0])
        next(event for event in events if not isinstance(event, Written))
        before_audio.append(len(feeds))
    assert before_audio[0] == before_audio[1]


def test_a_reused_prefix_gives_what_a_fresh_prefill_gives_and_is_not_fed_again(model, monkeypatch):
    conversation, decoder = model.conversation(), model.bundle.decoder(model.settings.decode)
    starts, feed = [], PromptCache.feed
    monkeypatch.setattr(PromptCache, "feed", lambda *arguments: starts.append(int(arguments[2])) or feed(*arguments))
    for question in QUESTIONS:  # more than the history holds
        history = conversation.history
        starts.clear()
        response = conversation.respond(question)
        assert starts[0] >= sum(len(model.bundle.text.encode(said.text)) for said in history)
        [units] = model.encode([model.listen(question)])
        fields = {"user_speech": units, "voice": model.bundle.voice} | ({HISTORY: history} if history else {})
        [fresh] = decoder.decode(model.chain, {model.seed_name(fields): fields}).values()
        assert response.texts == {field: text.cleaned for field, text in fresh.texts.items()}
        np.testing.assert_allclose(response.audio.samples, *model.tokenizer.decode([fresh.samples[0].units]), atol=1e-5)
    assert len(conversation.history) == model.chain.history.turns < 2 * len(QUESTIONS)


def test_a_correction_replaces_the_last_turn_and_conversations_share_nothing(model):
    conversation, other = model.conversation(), model.conversation()
    with pytest.raises(UserError, match="no turn"):
        conversation.redo()
    first = conversation.respond(QUESTIONS[0])
    list(conversation.redo(reply="red train"))
    assert [said.text for said in conversation.history] == [first.transcript, "red train"]
    with pytest.raises(UserError, match="never saw"):
        conversation.redo(transcript="☃")
    list(conversation.redo(transcript="train"))
    assert [said.text for said in conversation.history] == ["train", conversation.last.reply]
    assert other.history == () and other.respond(QUESTIONS[0]).texts == first.texts


def test_a_stream_that_is_left_does_not_spoil_the_next_turn(model):
    left, finished = model.conversation(), model.conversation()
    events = left.stream(QUESTIONS[0])
    assert not isinstance([next(events) for _ in range(3)][-1], Written)
    finished.respond(QUESTIONS[0])
    assert left.respond(QUESTIONS[1]).texts == finished.respond(QUESTIONS[1]).texts


def test_a_model_trained_without_history_converses_a_turn_at_a_time(finished_run):
    model = espnet_cot.load(finished_run[0] / "exp/cot/model")
    conversation = model.conversation()
    assert [conversation.respond(each).texts for each in QUESTIONS[:2]] == [
        response.texts for response in model.respond_all(QUESTIONS[:2])
    ]
    assert conversation.history == ()


def test_the_command_takes_its_inputs_as_successive_turns(talker, tmp_path, capsys):
    clip = str(put(tmp_path / "in.wav", *QUESTIONS[0]))

    def answers(*flags):
        assert main(["respond", f"--model={talker}", clip, clip, f"--out={tmp_path}", *flags]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    apart, together = answers(), answers("--conversation")
    assert apart[0]["reply"] == apart[1]["reply"] == together[0]["reply"] != together[1]["reply"]
    assert all(0 < each["first_audio_seconds"] < each["total_seconds"] for each in together)
    assert all(0 < each["first_audio_seconds"] == each["total_seconds"] for each in apart)


@given(
    strategies.lists(strategies.sampled_from(["a", "b", "A.", "c", " ", " ", "\n"]), max_size=60), strategies.booleans()
)
@example(list("x a b a b a b a b a b y"), True)
def test_what_is_shown_of_a_reply_while_it_is_written_is_never_cut(pieces, enabled):
    settings = CleanupSettings(enabled=enabled)
    starts = [settled_start("".join(pieces[:length]), settings) for length in range(len(pieces) + 1)]
    assert all(clean("reply", "".join(pieces), {}, settings).startswith(start) for start in starts)
    assert settled_start("one two thr", settings) == "one two"
