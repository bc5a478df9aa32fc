"""One visitor's conversation, and what their page shows of it."""

import base64
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from espnet_cot.api.conversation import Conversation, Event, Written
from espnet_cot.api.dialogue import DialogueModel
from espnet_cot.api.speech import Response
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples

DEFAULT_VOICE, OWN_VOICE = "The model's", "My own"


@dataclass
class Shown:
    """A turn so far."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    texts: dict[str, str] = field(default_factory=dict)
    chunks: list[str] = field(default_factory=list)  # 16-bit samples, in base64
    response: Response | None = None


def pcm(samples: Samples) -> np.ndarray:
    return (samples.clip(-1, 1) * 32767).astype("<i2")


class Visit:
    def __init__(self, model: DialogueModel, voices: Mapping[str, Path | None]) -> None:
        self._model, self._voices = model, voices
        self._conversation: Conversation | None = None
        self._voice: Path | None = None
        self._question: Path | None = None

    @property
    def memory(self) -> str:
        history = self._conversation.history if self._conversation else ()
        return "\n".join(f"{said.role}: {said.text}" for said in history)

    def ask(self, question: str | None, voice: str | None, settings: list[str]) -> Iterator[Shown]:
        if not question:
            raise UserError("record a question, upload one, or pick an example")
        try:
            clip = self._model.listen(question, allow_silence=False)
        except UserError as error:  # the path is the server's business
            raise UserError(str(error).replace(question, Path(question).name)) from error
        self._question = Path(question)
        return self._show(self._ready(voice, settings).stream(clip))

    def again(self, texts: Mapping[str, str], voice: str | None, settings: list[str]) -> Iterator[Shown]:
        """The last turn, going on from these texts."""
        if self._conversation is None:
            raise UserError("there is no turn to run again yet")
        return self._show(self._ready(voice, settings).redo(**texts))

    def _ready(self, voice: str | None, settings: list[str]) -> Conversation:
        prompt = self._question if voice == OWN_VOICE else self._voices.get(voice or "")
        if self._conversation is None:
            self._conversation = self._model.conversation(prompt)
        elif prompt != self._voice:
            self._conversation.set_voice(prompt)
        self._voice, self._conversation.settings = prompt, self._model.decode_settings(settings)
        return self._conversation

    def _show(self, events: Iterator[Event]) -> Iterator[Shown]:
        assert self._conversation is not None
        conversation, shown = self._conversation, Shown()
        for event in events:
            if isinstance(event, Written):
                shown.texts[event.field] = event.text
            else:
                shown.chunks.append(base64.b64encode(pcm(event.samples).tobytes()).decode())
            yield shown
        shown.response = conversation.last
        yield shown
