"""A chat's events in OpenAI's forms: one completion, or a stream of chunks."""

import base64
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

from starlette.concurrency import run_in_threadpool

from espnet_cot.api.speech import Speech
from espnet_cot.api.turn import Written
from espnet_cot.models.speechlm.sequences.fields import REPLY
from espnet_cot.server.audio import FORMATS, RAW, encoded, raw_samples
from espnet_cot.server.chat import Finished, ReplySoFar, WordEnds
from espnet_cot.server.messages import audio_id
from espnet_cot.server.schema import ChatRequest

Json = dict[str, Any]

ID_LIFETIME = 10 * 365 * 86_400  # seconds; an audio's id never does expire, but the field is required


class Completion:
    def __init__(self, model: str, request: ChatRequest) -> None:
        self._request, self._format = request, FORMATS[request.wanted_audio.format] if request.wanted_audio else None
        self._head: Json = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}

    async def whole(self, events: AsyncIterator[Any]) -> Json:
        *_, finished = [event async for event in events]
        reply = finished.response.reply or ""
        message: Json = {"role": "assistant", "content": None if self._format else reply, "refusal": None}
        if self._format:
            message["audio"] = {"data": await self._file(finished), "transcript": reply, **self._naming(reply)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(finished), "logprobs": None}
        completion = {"object": "chat.completion", "choices": [choice], "usage": _usage(finished)}
        return self._head | completion | ({"details": _details(finished)} if self._request.details else {})

    async def chunks(self, events: AsyncIterator[Any]) -> AsyncIterator[Json]:
        yield self._chunk({"role": "assistant", **({} if self._format else {"content": ""})})
        sent = ""
        async for event in events:
            match event:
                case ReplySoFar(text) | Written(text=text) if getattr(event, "field", REPLY) == REPLY:
                    if new := text[len(sent) :]:
                        yield self._chunk({"audio": {"transcript": new}} if self._format else {"content": new})
                        sent = text
                case Written(field, text) if self._request.details:
                    yield self._chunk({}) | {"details": {"texts": {field: text}}}
                case WordEnds(seconds) if self._request.details:
                    yield self._chunk({}) | {"details": {"word_ends": seconds}}
                case Speech() if self._format is RAW:
                    yield self._chunk({"audio": {"data": base64.b64encode(raw_samples(event)).decode()}})
                case Finished():
                    async for chunk in self._last_chunks(event):
                        yield chunk

    async def _last_chunks(self, finished: Finished) -> AsyncIterator[Json]:
        if self._format:  # any format but raw samples comes as one file
            file = {} if self._format is RAW else {"data": await self._file(finished)}
            yield self._chunk({"audio": {"transcript": "", **file, **self._naming(finished.response.reply or "")}})
        details = {"details": _details(finished)} if self._request.details else {}
        yield self._chunk({}, _finish_reason(finished)) | details
        if self._request.stream_options.include_usage:
            yield self._chunk({}) | {"choices": [], "usage": _usage(finished)}

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason, "logprobs": None}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}

    def _naming(self, reply: str) -> Json:
        return {"id": audio_id(reply), "expires_at": self._head["created"] + ID_LIFETIME}

    async def _file(self, finished: Finished) -> str:
        assert self._format is not None
        chunks = [speech] if (speech := finished.response.audio) else []
        return base64.b64encode(await run_in_threadpool(encoded, chunks, self._format)).decode()


def _finish_reason(finished: Finished) -> str:
    return "length" if finished.response.truncated else "stop"


def _usage(finished: Finished) -> Json:
    prompt, made = finished.prompt_rows, finished.made_rows
    return {"prompt_tokens": prompt, "completion_tokens": made, "total_tokens": prompt + made}


def _details(finished: Finished) -> Json:
    response = finished.response
    times = {"link_seconds": response.link_seconds, "first_audio_seconds": response.first_audio_seconds}
    return {"texts": response.texts, "notes": finished.notes, **times}
