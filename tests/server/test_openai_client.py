"""The official client, unchanged, and each answer against that package's own types."""

import base64
import io
import json
import re

import numpy as np
import openai
import pytest
import soundfile
from openai.types import Model
from openai.types.audio import Transcription, TranscriptionTextDoneEvent, TranscriptionVerbose
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic import BaseModel

import espnet_cot
from espnet_cot.data.ffmpeg import decode_open
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.server.engine import PASSAGE, passages
from espnet_cot.server.loading import engine_for
from tests.invented import babble, put
from tests.serving import add_persona, client_of, serving, spoken, typed, wav, with_chain
from tests.test_stored_formats import STORED

ALOUD = {"model": "any", "modalities": ["text", "audio"], "audio": {"voice": "default", "format": "pcm16"}}


def strictly(kind, text):
    """With every field that is required, of the right type, and no other. The client itself checks none of this."""

    def extras(value):
        if isinstance(value, BaseModel):
            return [*value.model_extra, *(name for _, field in value for name in extras(field))]
        return [name for item in value for name in extras(item)] if isinstance(value, list) else []

    parsed = kind.model_validate_json(text, strict=True)
    assert not extras(parsed)
    return parsed


def whole(client, messages):
    raw = client.chat.completions.with_raw_response.create(messages=messages, **ALOUD)
    audio = strictly(ChatCompletion, raw.text).choices[0].message.audio
    assert raw.parse().usage.completion_tokens >= 4  # its frames
    return audio.id, audio.transcript, base64.b64decode(audio.data)


def streamed(client, messages):
    options = {"messages": messages, "stream": True, "stream_options": {"include_usage": True}}
    with client.chat.completions.with_streaming_response.create(**options, **ALOUD) as raw:
        *lines, done = [line.removeprefix("data: ") for line in raw.iter_lines() if line]
    *chunks, usage = [strictly(ChatCompletionChunk, line) for line in lines]
    assert done == "[DONE]" and usage.usage.total_tokens and chunks[-1].choices[0].finish_reason == "length"
    parts = [chunk.choices[0].delta.audio for chunk in chunks if chunk.choices[0].delta.audio]
    assert sum(bool(part.data) for part in parts) > 1
    name, text, data = ("".join(getattr(p, field) or "" for p in parts) for field in ("id", "transcript", "data"))
    return name, text, base64.b64decode(data)


@pytest.mark.parametrize("ask", [whole, streamed])
def test_three_spoken_turns_are_those_of_the_python_api_and_each_is_heard_once(client, small_model, ask, monkeypatch):
    conversation, messages, heard, hear = small_model.conversation(), [], [], small_model.hear
    monkeypatch.setattr(small_model, "hear", lambda clips: heard.extend(clips) or hear(clips))
    for seed in range(3):
        name, reply, samples = ask(client, messages := [*messages, spoken(seed)])
        messages.append({"role": "assistant", "audio": {"id": name}})
        expected = conversation.respond(soundfile.read(io.BytesIO(wav(babble(0.6, seed=seed))), dtype="float32"))
        assert reply == expected.reply
        np.testing.assert_allclose(np.frombuffer(samples, "<i2") / 32767, expected.audio.samples.clip(-1, 1), atol=1e-4)
    assert len(heard) == 2 * 3


def test_a_history_of_recordings_that_it_has_not_heard_is_transcribed(client):
    transcript = client.audio.transcriptions.create(model="any", file=wav(babble(0.6, seed=7))).text
    rest = [typed("red train", "assistant"), typed("green")]
    replies = [whole(client, messages)[1] for messages in ([spoken(7), *rest], [typed(transcript), *rest], rest[1:])]
    assert replies[0] == replies[1] != replies[2]


def test_text_streams_word_by_word_to_the_same_reply_and_the_settings_count(client):
    def reply(**options):
        return client.chat.completions.create(model="any", messages=[typed("Red train?")], **options).choices[0]

    with client.chat.completions.stream(model="any", messages=[typed("Red train?")]) as stream:
        deltas = [event.delta for event in stream if event.type == "content.delta" and event.delta]
    assert len(deltas) > 1 and "".join(deltas) == (first := reply().message.content)
    assert reply(seed=1).message.content != first
    assert reply(seed=1, temperature=0).message.content == reply(seed=2, top_p=0).message.content
    short = reply(max_completion_tokens=2)
    assert (
        short.finish_reason == "length" and first.startswith(short.message.content) and short.message.content != first
    )


def test_the_manual_s_example_runs(url, tmp_path, monkeypatch):
    [example] = re.findall(r"(?s)```python\n(.*?)```", (BUNDLED / "docs/serving.md").read_text())
    monkeypatch.chdir(put(tmp_path / "question.wav", babble(0.6)).parent)
    exec(example.replace("http://127.0.0.1:8000", url), {})
    assert soundfile.info("reply.wav").duration == pytest.approx(0.32)


def test_it_lists_its_model_without_saying_where_that_lies(client, talker):
    [model] = json.loads(client.models.with_raw_response.list().text)["data"]
    assert strictly(Model, json.dumps(model)).id == client.models.retrieve(talker.name).id == talker.name
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("another")


def test_it_transcribes_as_the_python_api_does(client, small_model, tmp_path):
    path = put(tmp_path / "turn.flac", babble(0.6))

    def ask(**options):
        return client.audio.transcriptions.with_raw_response.create(model="whisper-1", file=path, **options)

    assert strictly(Transcription, ask().text).text == (expected := small_model.transcribe(path))
    assert strictly(TranscriptionVerbose, ask(response_format="verbose_json").text).duration == pytest.approx(0.6)
    assert ask(response_format="text").parse().strip() == expected
    assert strictly(TranscriptionTextDoneEvent, [*ask(stream=True).parse()][-1].to_json()).text == expected
    assert client.audio.transcriptions.create(model="any", file=wav(np.zeros(8000))).text == ""


@pytest.mark.parametrize("form", ["mp3", "opus", "aac", "flac", "wav", "pcm"])
def test_it_speaks_in_each_format(client, small_model, form):
    content = client.audio.speech.create(model="tts-1", input="Red train!", voice="alloy", response_format=form).content
    expected = small_model.speak("red train").samples.clip(-1, 1)
    samples, rate = (
        (np.frombuffer(content, "<i2") / 32767, 24_000) if form == "pcm" else decode_open(io.BytesIO(content), form)
    )
    assert len(samples) / rate == pytest.approx(0.32, abs=0.07)
    if form in ("flac", "wav", "pcm"):
        np.testing.assert_allclose(samples.flatten(), expected, atol=1e-4)


def test_a_long_text_is_spoken_in_whole_sentences_with_nothing_lost():
    parts = passages(text := "This is a sentence of some length. " * 20 + "word " * 100)
    assert "".join(parts) == text and max(map(len, parts)) <= PASSAGE and parts[0].endswith("length. ")


def test_a_persona_comes_from_the_request_the_system_message_or_the_command_and_a_pack_has_a_voice(talker, tmp_path):
    (with_chain(talker, tmp_path / "pack", add_persona) / "voice.safetensors").unlink()
    engine = engine_for(espnet_cot.load(tmp_path / "pack", settings=["decode.max_speech_seconds=0.1"]), [], {})

    def persona(*messages, **given):
        options = {"messages": [*messages, typed("red")], "extra_body": {"details": True, "given": given}}
        return client.chat.completions.create(**options, **ALOUD, max_tokens=2).details["texts"]["persona"]

    with serving(engine) as url:
        client = client_of(url)
        with pytest.raises(openai.BadRequestError, match=r"given\.persona: is needed"):
            persona()
        engine.given["persona"] = "blue"
        assert [persona(), persona(persona="green"), persona(typed("river", "system"))] == ["blue", "green", "river"]


@pytest.mark.parametrize(
    ("link", "good", "bad", "cause"),
    [
        (
            {"given": ["user_speech"], "target": "reply_speech"},
            {"messages": [spoken(0)], **ALOUD},
            typed("red"),
            "typed",
        ),
        (
            {"given": ["transcript"], "target": "reply"},
            {"messages": [typed("red")], "model": "any"},
            spoken(0),
            "speech",
        ),
    ],
    ids=["direct", "text"],
)
def test_a_chain_of_one_link_answers_what_it_can_and_refuses_the_rest(talker, tmp_path, link, good, bad, cause):
    folder = with_chain(talker, tmp_path / "model", lambda chain: chain.update(links=[{"task": "reply", **link}]))
    with serving(engine_for(espnet_cot.load(folder, settings=["decode.max_speech_seconds=0.1"]), [], {})) as url:
        create = client_of(url).chat.completions.create
        plain = create(**good).choices[0].message
        told = create(**good | {"messages": [typed("blue", "system"), *good["messages"]]}, extra_body={"details": True})
        assert (plain.content or plain.audio.data) and told.choices[0].message.content == plain.content
        assert "system message was not used" in told.details["notes"][0]
        with pytest.raises(openai.BadRequestError, match=cause):
            create(**good | {"messages": [bad]})


def test_a_joint_model_transcribes_and_speaks_but_does_not_chat():
    model = espnet_cot.load(STORED / "joint_model", settings=["detect_speech=false"])
    with serving(engine_for(model, [], {})) as url:
        client = client_of(url)
        content = client.audio.speech.create(model="any", input="a b", voice="default", response_format="wav").content
        samples, rate = soundfile.read(io.BytesIO(content), dtype="float32")
        assert client.audio.transcriptions.create(model="any", file=content).text == model.transcribe((samples, rate))
        with pytest.raises(openai.BadRequestError, match="not chat"):
            client.chat.completions.create(model="any", messages=[typed("a")])
