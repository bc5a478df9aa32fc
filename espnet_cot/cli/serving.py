"""`serve` and `demo`."""

import gc
import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from espnet_cot.cli.model_flags import add_given, add_model_command, load_model
from espnet_cot.console.errors import UserError

if TYPE_CHECKING:
    from fastapi import FastAPI

    from espnet_cot.server.engine import Engine
    from espnet_cot.server.listener import Listener

KEY_VARIABLE = "ESPNET_COT_API_KEY"
GC_THRESHOLD = 200  # new objects
EXTRA = ("fastapi", "greenlet", "python_multipart", "uvicorn")


def add_commands(commands: Any) -> None:
    serve = add_model_command(commands, "serve", _serve, "serve a model in OpenAI's formats")
    demo = add_model_command(commands, "demo", _demo, "talk to a model in the browser", default="base")
    for parser, port in ((serve, 8000), (demo, 7860)):
        add = parser.add_argument
        add("--port", type=int, default=port, help=f"{port} by default; 0 is any that is free")
        add("--host", default="127.0.0.1", help="the address to listen on; any but loopback needs a key")
        add("--api_key", "--api-key", metavar="KEY", help=f"which clients must give; {KEY_VARIABLE} keeps it out of ps")
        add("--certificate", type=Path, metavar="FILE.pem", help="for HTTPS: a certificate and its private key")
        add(
            "--voices",
            type=Path,
            nargs="+",
            default=[],
            metavar="PROMPT.wav",
            help="further voices, named as the files",
        )
        add_given(parser)
    demo.add_argument("--examples", type=Path, nargs="+", default=[], metavar="IN.wav", help="questions to start with")


def _serve(options: Namespace) -> int:
    listener = _listener(options)
    from espnet_cot.server.loading import engine_for
    from espnet_cot.server.routes import Routes

    engine = engine_for(load_model(options), options.voices, dict(options.given))
    return _run(listener, engine, Routes(engine).app(), f"Point a client at {listener.url}/v1")


def _demo(options: Namespace) -> int:
    listener = _listener(options)
    from espnet_cot.demo.app import demo_app
    from espnet_cot.server.loading import engine_for

    model = load_model(options)
    model.require_listening()
    engine = engine_for(model, options.voices, dict(options.given))
    app, login = demo_app(engine, options.examples), ", give the key as any user's password" * bool(listener.key)
    return _run(listener, engine, app, f"Open {listener.url} in a browser{login}")


def _run(listener: "Listener", engine: "Engine[Any]", app: "FastAPI", greeting: str) -> int:
    # FFmpeg's filters for each upload are cycles, which hold threads and audio until they are collected.
    # With the model's own objects set aside, collecting often costs little.
    gc.collect()
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    with engine.scheduler:
        listener.serve(app, greeting)
    return 0


def _listener(options: Namespace) -> "Listener":
    if lacking := [name for name in EXTRA if not find_spec(name)]:
        raise UserError(f"this command needs {lacking[0]}: install espnet-cot with its extra, [demo]")
    from espnet_cot.server.guard import is_loopback
    from espnet_cot.server.listener import Listener

    if not (key := options.api_key or os.environ.get(KEY_VARIABLE)) and not is_loopback(options.host):
        raise UserError(f"--host {options.host}: needs a key, as it is not loopback; set {KEY_VARIABLE} or --api_key")
    return Listener(options.host, options.port, key, options.certificate)
