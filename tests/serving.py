"""A server on a free port of loopback, in a thread of the test's process, and what its clients send."""

import base64
import io
import json
import shutil
import threading
from contextlib import contextmanager

import openai
import soundfile

from espnet_cot.server.listener import Listener
from espnet_cot.server.routes import Routes
from tests.invented import babble
from tests.processes import until


@contextmanager
def serving(engine, app=None, key=None, certificate=None):
    """Gives its address."""
    listener = Listener("127.0.0.1", 0, key, certificate)
    thread = threading.Thread(target=listener.serve, args=(app or Routes(engine).app(), "Serving"))
    with engine.scheduler:
        thread.start()
        until(lambda: hasattr(listener, "_server"))
        try:
            yield listener.url
        finally:
            listener.stop()
            thread.join()


def client_of(url, key="none"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def wav(samples, rate=8000):
    soundfile.write(file := io.BytesIO(), samples, rate, format="WAV")
    return file.getvalue()


def recorded(content):
    part = {"type": "input_audio", "input_audio": {"data": base64.b64encode(content).decode(), "format": "wav"}}
    return {"role": "user", "content": [part]}


def spoken(seed):
    return recorded(wav(babble(0.6, seed=seed)))


def typed(text, role="user"):
    return {"role": role, "content": text}


def with_chain(model, folder, change):
    """A copy of a model folder, whose chain has been through `change`."""
    path = shutil.copytree(model, folder) / "model.json"
    description = json.loads(path.read_text())
    change(description["chain"])
    path.write_text(json.dumps(description))
    return folder


def add_persona(chain):
    chain["links"][1]["given"].insert(0, "persona")


class Gate:
    """Holds the model's thread in one of an object's methods, until it is opened."""

    def __init__(self, monkeypatch, owner, method):
        self.reached, self.opened, original = threading.Event(), threading.Event(), getattr(owner, method)

        def held(*arguments):
            self.reached.set()
            assert self.opened.wait(120)
            return original(*arguments)

        monkeypatch.setattr(owner, method, held)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.opened.set()
