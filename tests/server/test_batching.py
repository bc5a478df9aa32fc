"""Requests that share the model get what they would get alone."""

import base64
import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest

import espnet_cot
from espnet_cot.models.external.chat import ChatModel
from espnet_cot.server.decoding import RequestCache
from espnet_cot.server.loading import engine_for
from tests.invented import WORDS
from tests.processes import until
from tests.serving import Gate, client_of, serving, spoken, typed

ALOUD = {"modalities": ["text", "audio"], "audio": {"voice": "default", "format": "pcm16"}}
REQUESTS = [
    {"messages": [spoken(0)], **ALOUD},
    {"messages": [spoken(1)], "seed": 3},
    {"messages": [typed("red"), typed("blue train", "assistant"), spoken(2)], **ALOUD},
    {"messages": [typed("green table")], **ALOUD},
    {"messages": [typed(" ".join(WORDS), "system"), typed("green table")], "temperature": 1.5},
    {"messages": [typed("river")], "max_tokens": 3},
    {"messages": [typed("red"), typed("blue", "assistant"), typed("paper")], "temperature": 0},
    {"messages": [typed("music")], "top_p": 0.5},
]


@pytest.fixture(scope="module")
def tiny_base(tiny_parts):
    parts = zip(("chat", "talker", "recogniser"), (*tiny_parts, "openai/whisper-tiny"), strict=True)
    limits = ["decode.max_text_pieces=8", "decode.max_speech_seconds=0.32", "model.base.recogniser_beams=1"]
    return espnet_cot.load("base", settings=[*(f"model.base.{part}={name}" for part, name in parts), *limits])


@pytest.fixture
def opened_base(tiny_base):
    """As training leaves it: the reply hears the speech."""
    tiny_base.bundle.model.gates.data.fill_(0.1)
    yield tiny_base
    tiny_base.bundle.model.gates.data.zero_()


@pytest.fixture
def passes(monkeypatch):
    """The rows of each sequence, in each pass over the backbone."""
    sizes, run = [], RequestCache._run_all
    monkeypatch.setattr(
        RequestCache, "_run_all", lambda cache, items: sizes.append([r.shape[1] for r, _ in items]) or run(cache, items)
    )
    return sizes


def answer(client, request):
    message = client.chat.completions.create(model="any", **request).choices[0].message
    samples = np.frombuffer(base64.b64decode(message.audio.data) if message.audio else b"", "<i2")
    return message.content or message.audio.transcript, samples


@pytest.mark.parametrize("kind", ["small_model", "opened_base"])
def test_eight_at_once_share_their_passes_and_get_what_they_get_alone(kind, request, passes, monkeypatch):
    model = request.getfixturevalue(kind)
    engine = engine_for(model, [], {})
    with serving(engine) as url, ThreadPoolExecutor(len(REQUESTS)) as pool:
        client = client_of(url)
        alone, passes_alone = [answer(client, each) for each in REQUESTS], len(passes)
        with Gate(monkeypatch, model, "hear") as gate:
            answers = [pool.submit(answer, client, REQUESTS[0])]
            assert gate.reached.wait(60)
            answers += [pool.submit(answer, client, each) for each in REQUESTS[1:]]
            until(lambda: engine.scheduler._inbox.qsize() == len(REQUESTS) - 1)
        for (text, samples), (text_alone, samples_alone) in zip((a.result() for a in answers), alone, strict=True):
            assert text == text_alone
            np.testing.assert_allclose(samples, samples_alone, atol=2)
    assert len({text for text, _ in alone}) > 5
    assert max(map(len, passes)) >= 6 and len(passes) - passes_alone < passes_alone / 2


def test_the_base_answers_typed_turns_as_its_chat_model_and_feeds_their_history_once(tiny_base, tiny_parts, passes):
    messages = [typed(" ".join(WORDS), "system"), typed("red"), typed("blue train", "assistant"), typed("paper")]
    [(expected, _)] = ChatModel(tiny_parts[0], "cpu").answer([messages], 8)
    with serving(engine_for(tiny_base, [], {})) as url:
        first, _ = answer(client_of(url), {"messages": messages})
        fed = len(passes)
        again, _ = answer(client_of(url), {"messages": messages})
    assert first.split() == again.split() == expected.split() and passes[fed][0] < passes[0][0] / 2


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_stops_its_work(url, client, small_model, passes, monkeypatch, engine, stream):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    with Gate(monkeypatch, small_model, "hear") as gate:
        connection.request("POST", "/v1/chat/completions", json.dumps(REQUESTS[0] | {"stream": stream}))
        assert gate.reached.wait(60)
        connection.close()
        [(job, _)] = engine.scheduler._running.values()
        assert job.hung_up.wait(60)
    until(lambda: not engine.scheduler._running)
    assert passes == [] and answer(client, REQUESTS[-1])[0]


def test_a_fault_in_the_model_is_a_500_or_an_error_event_and_the_next_request_is_answered(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(RequestCache, "_run_all", lambda *_: 1 / 0)
        with pytest.raises(openai.InternalServerError, match="its log has the cause"):
            answer(client, REQUESTS[-1])
        with pytest.raises(openai.APIError, match="its log has the cause"):
            list(client.chat.completions.create(model="any", stream=True, **REQUESTS[-1]))
    assert answer(client, REQUESTS[-1])[0]


def test_no_speech_stays_in_the_caches_that_are_kept(client, engine, small_model):
    answer(client, REQUESTS[2])
    kept = [context.rows[0] for context in engine._openings._kept]
    assert max(map(len, kept)) > 3 and all(
        (rows < small_model.bundle.model.vocabulary.first_code_id).all() for rows in kept
    )
