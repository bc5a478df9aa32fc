"""Eight clients at once against one after another, and a thousand requests of which a fifth are bad or abandoned."""

import base64
import contextlib
import http.client
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai

from benchmarks.serving.server import ALOUD, Server, spoken

CLIENTS, REQUESTS, ROUND = 8, 1000, 100
QUESTIONS = Path(__file__).parents[1] / "base/questions.tsv"
PHRASES = ("red train", "green table", "blue river", "paper garden")


def throughput(server: Server) -> None:
    _, *rows = QUESTIONS.read_text().splitlines()
    questions = [row.split("\t")[0] for row in rows[:: len(rows) // CLIENTS][:CLIENTS]]
    typed = [{"role": "user", "content": question} for question in questions]
    recorded = [spoken(server.say(question)) for question in questions]
    for name, turns, options in (("text to text", typed, {}), ("speech to speech", recorded, ALOUD)):
        requests = [{"messages": [turn], **options} for turn in turns]
        _answer(server, requests[0])  # so that neither run pays for a first call
        (alone, wall_alone, cpu_alone), (together, wall, cpu) = (_timed(server, requests, n) for n in (1, CLIENTS))
        pairs = list(zip(alone, together, strict=True))
        same = sum(a[0] == b[0] and len(a[1]) == len(b[1]) and np.allclose(a[1], b[1], 0, 2) for a, b in pairs)
        print(
            f"{name}: {same} of {CLIENTS} replies as alone; {wall_alone:.1f} s against {wall:.1f}, "
            f"{wall_alone / wall:.2f} times; CPU {cpu_alone:.1f} s against {cpu:.1f}, {cpu_alone / cpu:.2f} times",
            flush=True,
        )


def _timed(server: Server, requests: list[dict], clients: int) -> tuple[list[tuple[str, np.ndarray]], float, float]:
    began, cpu_before = time.perf_counter(), sum(server.process.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as pool:
        answers = list(pool.map(lambda request: _answer(server, request), requests))
    return answers, time.perf_counter() - began, sum(server.process.cpu_times()[:2]) - cpu_before


def _answer(server: Server, request: dict) -> tuple[str, np.ndarray]:
    message = server.client.chat.completions.create(model="any", **request).choices[0].message
    if not message.audio:
        return message.content, np.zeros(0)
    return message.audio.transcript, np.frombuffer(base64.b64decode(message.audio.data), "<i2").astype(int)


def endurance(server: Server) -> None:
    recordings, outcomes = list(map(server.say, PHRASES)), Counter[str]()
    probe = {"messages": [spoken(recordings[0])], **ALOUD}
    first, _ = _answer(server, probe)
    with ThreadPoolExecutor(CLIENTS) as pool:
        for start in range(0, REQUESTS, ROUND):
            outcomes.update(pool.map(lambda number: _request(server, number, recordings), range(start, start + ROUND)))
            process = server.process
            usage = (
                f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads, {process.num_fds()} files"
            )
            print(f"After {start + ROUND} requests: {usage}", flush=True)
    print(dict(outcomes), "and the first request gets its reply again:", _answer(server, probe)[0] == first)


def _request(server: Server, number: int, recordings: list[bytes]) -> str:
    """No two have the same history or recording, so that whatever the server keeps has to grow or be dropped."""
    rng, client = random.Random(number), server.client
    recording = rng.choice(recordings)[:-4] + number.to_bytes(4, "little")
    history = [{"role": role, "content": " ".join(rng.choices(PHRASES, k=3))} for role in ("user", "assistant")]
    request = {"messages": [*history, spoken(recording)], **ALOUD}
    match number % 10:
        case 0:
            try:
                _answer(
                    server, rng.choice([{"messages": [spoken(rng.randbytes(50_000))]}, request | {"temperature": 9}])
                )
            except openai.BadRequestError:
                return "refused"
            return "NOT REFUSED"
        case 1:
            return _abandon(server, json.dumps(request | {"stream": rng.random() < 0.5}).encode(), rng)
        case 2:
            server.transcribe(recording)
        case 3:
            client.audio.speech.create(model="any", input=rng.choice(PHRASES), voice="default")
        case 4:
            list(client.chat.completions.create(model="any", stream=True, **request))
        case 5:
            _answer(server, request)
        case _:
            _answer(server, {"messages": [*history, {"role": "user", "content": rng.choice(PHRASES)}]})
    return "answered"


def _abandon(server: Server, body: bytes, rng: random.Random) -> str:
    """In the middle of its body, or of its answer."""
    with contextlib.closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
        sent = body[: len(body) // 2] if rng.random() < 0.25 else body
        connection.request("POST", "/v1/chat/completions", sent, {"Content-Length": str(len(body))})
        time.sleep(rng.uniform(0, 0.3))
    return "abandoned"
