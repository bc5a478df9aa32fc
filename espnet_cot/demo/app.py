"""The server, with the page beside it. A conversation lives in its visitor's page alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles

from espnet_cot.api.speech import Speech
from espnet_cot.data.clips import load_clip
from espnet_cot.server.audio import FORMATS, RATE, encoded
from espnet_cot.server.engine import Engine
from espnet_cot.server.routes import Routes

PAGE = Path(__file__).with_name("page")
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; connect-src 'self'; img-src data:; media-src blob:",
    "Cache-Control": "no-cache",  # or an upgrade would leave a browser with scripts of both releases
}


class _Page(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(HEADERS)
        return response


def demo_app(engine: Engine[Any], examples: Sequence[Path]) -> FastAPI:
    app, recordings = Routes(engine).app(), [_as_wav(path, engine.max_input_seconds) for path in examples]

    @app.get("/examples")
    async def names() -> Response:
        return JSONResponse([path.stem for path in examples])

    @app.get("/examples/{number:int}")
    async def recording(number: int) -> Response:
        if number >= len(recordings):
            raise HTTPException(404)
        return Response(recordings[number], media_type=FORMATS["wav"].media_type)

    app.mount("/", _Page(directory=PAGE, html=True))
    return app


def _as_wav(path: Path, max_seconds: float) -> bytes:
    """A bad file is told now, and not to a visitor."""
    clip = load_clip(path, RATE, max_seconds, detect_speech=False)
    clip.require_speech()
    return encoded([Speech(clip.samples, RATE)], FORMATS["wav"])
