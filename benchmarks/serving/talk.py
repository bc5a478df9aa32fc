"""Three spoken turns through the official client, whole and streamed."""

import base64
import time

from benchmarks.serving.server import ALOUD, TURNS, Server, spoken


def measure(server: Server) -> None:
    questions = list(map(server.say, TURNS))
    for ask in (whole, streamed):
        messages = []
        for question in questions:
            name, reply, first_audio = ask(server, messages := [*messages, spoken(question)])
            messages.append({"role": "assistant", "audio": {"id": name}})
            print(f"{ask.__name__}: {reply!r}, with audio after {first_audio:.2f} s", flush=True)


def whole(server: Server, messages: list[dict]) -> tuple[str, str, float]:
    began, options = time.perf_counter(), ALOUD | {"audio": {"voice": "default", "format": "wav"}}
    audio = server.client.chat.completions.create(model="any", messages=messages, **options).choices[0].message.audio
    seconds = time.perf_counter() - began
    return audio.id, f"{audio.transcript} (heard as: {server.transcribe(base64.b64decode(audio.data))})", seconds


def streamed(server: Server, messages: list[dict]) -> tuple[str, str, float]:
    began, name, reply, first_audio = time.perf_counter(), "", "", None
    for chunk in server.client.chat.completions.create(model="any", messages=messages, stream=True, **ALOUD):
        if audio := chunk.choices[0].delta.audio:
            name, reply = audio.id or name, reply + (audio.transcript or "")
            first_audio = first_audio or (audio.data and time.perf_counter() - began)
    return name, reply, first_audio
