"""OpenAI's paths."""

import json
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import anyio
from fastapi import FastAPI, Request
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse

from espnet_cot.api.speech import Speech
from espnet_cot.console.errors import UserError
from espnet_cot.server import limits
from espnet_cot.server.audio import FORMATS, RAW, Upload, encoded, raw_samples
from espnet_cot.server.completions import Completion, Json
from espnet_cot.server.engine import Engine
from espnet_cot.server.errors import as_refusal, error_body, error_response
from espnet_cot.server.guard import HUNG_UP
from espnet_cot.server.scheduler import Work
from espnet_cot.server.schema import ChatRequest, SpeechRequest, TranscriptionRequest

READERS = 2  # threads that decode uploads; more would only take cores from the model


class _FormInMemory(MultiPartParser):
    spool_max_size = limits.MOST_BYTES  # or a recording of over 1 MB would go to a temporary file


class Routes:
    """Whatever model a request names, it gets the one that is served."""

    def __init__(self, engine: Engine[Any]) -> None:
        self._engine, self._readers = engine, anyio.CapacityLimiter(READERS)
        self._model = {"id": engine.name, "object": "model", "created": int(time.time()), "owned_by": "espnet-cot"}
        most = {"seconds": engine.max_input_seconds, "bytes": limits.MOST_BYTES, "parts": limits.MOST_PARTS}
        self._about = {"name": engine.name, "voices": list(engine.voices), **engine.abilities(), "limits": most}

    def app(self) -> FastAPI:
        app = FastAPI(openapi_url=None)  # its pages of documentation load scripts from another site
        app.get("/v1/models")(self.models)
        app.get("/v1/models/{name:path}")(self.model)
        app.get("/v1/about")(self.about)
        app.post("/v1/chat/completions")(self.chat)
        app.post("/v1/audio/transcriptions")(self.transcribe)
        app.post("/v1/audio/speech")(self.speak)
        for kind in (UserError, ValidationError, HTTPException, Exception):
            app.add_exception_handler(kind, lambda _, error: error_response(error))
        return app

    async def models(self) -> Response:
        return JSONResponse({"object": "list", "data": [self._model]})

    async def model(self, name: str) -> Response:
        if name != self._engine.name:
            raise limits.Refusal(f"the model here is {self._engine.name}", 404, "model_not_found", "model")
        return JSONResponse(self._model)

    async def about(self) -> Response:
        return JSONResponse(self._about)

    async def chat(self, request: Request) -> Response:
        body = ChatRequest.model_validate_json(await request.body())
        _, events = await self._start(request, partial(self._engine.prepare_chat, body))
        completion = Completion(self._engine.name, body)
        return _event_stream(completion.chunks(events)) if body.stream else JSONResponse(await completion.whole(events))

    async def transcribe(self, request: Request) -> Response:
        upload, body = await _read_form(request)
        (text, seconds), _ = await self._start(request, partial(self._engine.prepare_transcription, upload))
        if body.stream:
            return _event_stream(_transcript_events(text))
        if body.response_format == "text":
            return PlainTextResponse(f"{text}\n")
        verbose = {"language": body.language, "duration": seconds} if body.response_format == "verbose_json" else {}
        return JSONResponse({"text": text, **verbose, "usage": {"type": "duration", "seconds": seconds}})

    async def speak(self, request: Request) -> Response:
        body = SpeechRequest.model_validate_json(await request.body())
        form = FORMATS[body.response_format]
        prepare = partial(self._engine.prepare_speech, body.input, body.voice, streamed=form is RAW)
        first, rest = await self._start(request, prepare)
        if form is RAW:
            return StreamingResponse(_raw_stream(first, rest), media_type=form.media_type)
        chunks = [first, *[chunk async for chunk in rest]]
        return Response(await run_in_threadpool(encoded, chunks, form), media_type=form.media_type)

    async def _start(self, request: Request, prepare: Callable[[], Work]) -> tuple[Any, AsyncIterator[Any]]:
        """The first event, before which a fault can still be an HTTP status, and the rest."""
        work = await anyio.to_thread.run_sync(prepare, limiter=self._readers)
        events = self._engine.scheduler.events(work, request.scope[HUNG_UP])
        return await anext(events), events


async def _read_form(request: Request) -> tuple[Upload, TranscriptionRequest]:
    lacking = limits.Refusal("file: is required, as a file in multipart/form-data", param="file")
    if "multipart/form-data" not in request.headers.get("content-type", "").lower():
        raise lacking
    try:
        form = await _FormInMemory(request.headers, request.stream(), max_files=1, max_fields=100).parse()
    except (MultiPartException, ValueError) as error:
        raise limits.Refusal(f"the form cannot be read: {error}") from None
    if not isinstance(file := form.get("file"), UploadFile):
        raise lacking
    return Upload(file.filename or "file", await file.read()), TranscriptionRequest.model_validate(dict(form))


def _event_stream(chunks: AsyncIterator[Json]) -> Response:
    async def lines() -> AsyncIterator[str]:
        try:
            async for chunk in chunks:
                yield f"data: {json.dumps(chunk)}\n\n"
        except Exception as error:
            yield f"data: {json.dumps(error_body(as_refusal(error)))}\n\n"
        yield "data: [DONE]\n\n"

    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(), headers=unbuffered, media_type="text/event-stream")


async def _transcript_events(text: str) -> AsyncIterator[Json]:
    yield {"type": "transcript.text.delta", "delta": text}
    yield {"type": "transcript.text.done", "text": text}


async def _raw_stream(first: Speech, rest: AsyncIterator[Speech]) -> AsyncIterator[bytes]:
    yield raw_samples(first)
    async for chunk in rest:
        yield raw_samples(chunk)
