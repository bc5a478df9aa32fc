"""`espnet-cot demo`, which is the server too, and what a client sends it."""

import base64
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Self

import openai
import psutil

from benchmarks.processes import ESPNET_COT

ALOUD: dict[str, Any] = {"modalities": ["text", "audio"], "audio": {"voice": "default", "format": "pcm16"}}
# The third can be answered only from the first.
TURNS = ("What is the capital of France?", "How many legs does a spider have?", "Which country did I ask about first?")


class Server:
    def __init__(self, model: str | Path, settings: list[str]) -> None:
        self._command = [*ESPNET_COT, "demo", f"--model={model}", "--port=0", *(f"--set={each}" for each in settings)]

    def __enter__(self) -> Self:
        self.process = psutil.Popen(self._command, stderr=subprocess.PIPE, text=True)
        for line in self.process.stderr:
            if found := re.match(r"Open (\S+)", line):
                threading.Thread(target=sys.stderr.writelines, args=(self.process.stderr,), daemon=True).start()
                self.url = found[1]
                self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0)
                return self
            sys.stderr.write(line)
        raise SystemExit("the server did not start")

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def say(self, text: str) -> bytes:
        """A user's turn, in another voice than the replies' where the model has several."""
        voice = self.client.get("/about", cast_to=object)["voices"][-1]
        return self.client.audio.speech.create(model="any", input=text, voice=voice, response_format="wav").content

    def transcribe(self, wav: bytes) -> str:
        return self.client.audio.transcriptions.create(model="any", file=wav).text


def spoken(wav: bytes) -> dict[str, Any]:
    audio = {"data": base64.b64encode(wav).decode(), "format": "wav"}
    return {"role": "user", "content": [{"type": "input_audio", "input_audio": audio}]}
