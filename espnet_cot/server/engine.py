"""What the server asks of any model. A `prepare` method checks a request, and gives work for the scheduler."""

import contextlib
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from espnet_cot.api.joint import JointModel
from espnet_cot.api.speech import Speech
from espnet_cot.console.errors import UserError
from espnet_cot.data.clips import Clip
from espnet_cot.server.audio import Upload
from espnet_cot.server.limits import Refusal
from espnet_cot.server.scheduler import Emit, Scheduler, Work, together
from espnet_cot.server.schema import ChatRequest

Prompt = TypeVar("Prompt")

DEFAULT_VOICE, CALLER_VOICE = "default", "caller"
# A client that was written for OpenAI asks for one of these, and gets the default.
OPENAI_VOICES = re.compile("alloy|ash|ballad|cedar|coral|echo|fable|marin|nova|onyx|sage|shimmer|verse")
PASSAGE = 200  # characters that are spoken at once: some 15 s


class Engine(ABC, Generic[Prompt]):
    def __init__(self, name: str, batch_size: int, max_input_seconds: float) -> None:
        self.name, self.max_input_seconds, self.scheduler = name, max_input_seconds, Scheduler(batch_size)
        self.voices: dict[str, Prompt] = {}

    @abstractmethod
    def abilities(self) -> dict[str, Any]:
        """For clients, and for the demo's page."""

    def prepare_chat(self, request: ChatRequest) -> Work:
        raise Refusal(f"{self.name}: can transcribe and speak, but not chat")

    @abstractmethod
    def prepare_transcription(self, upload: Upload) -> Work:
        """It emits the transcript and the audio's seconds, as a pair."""

    def prepare_speech(self, text: str, voice: str, *, streamed: bool) -> Work:
        """It emits chunks of speech."""
        prompt = self._voice(voice)

        def work(emit: Emit) -> None:
            for chunk in self._speak(passages(text), prompt, streamed):
                emit(chunk)

        return work

    @abstractmethod
    def _speak(self, texts: list[str], prompt: Prompt, streamed: bool) -> Iterator[Speech]: ...

    def _add_voices(self, files: Sequence[Path], read: Callable[[Path], Prompt]) -> None:
        """A bad file is told now, and not to a client."""
        for file in files:
            if file.stem in (*self.voices, DEFAULT_VOICE, CALLER_VOICE):
                raise UserError(f"{file}: another voice is called {file.stem}; rename the file")
            self.voices[file.stem] = read(file)

    def _voice(self, name: str) -> Prompt:
        if name not in self.voices and not OPENAI_VOICES.fullmatch(name):
            raise Refusal(f"voice: no such voice; the voices are {', '.join(self.voices)}", param="voice")
        return self.voices.get(name, self.voices[DEFAULT_VOICE])


class JointEngine(Engine[Path | None]):
    def __init__(self, model: JointModel, voices: Sequence[Path]) -> None:
        super().__init__(model.name, model.settings.decode.batch_size, model.settings.max_input_seconds)
        self._model = model
        self.voices[DEFAULT_VOICE] = None
        self._add_voices(voices, self._checked_voice)
        if model.was_trained_on("tts") and model.lacks_voice:
            self.voices[DEFAULT_VOICE] = self._checked_voice(next(iter(voices), None))

    def abilities(self) -> dict[str, Any]:
        return {"transcribes": self._model.was_trained_on("stt"), "speaks": self._model.was_trained_on("tts")}

    def prepare_transcription(self, upload: Upload) -> Work:
        self._model.require("stt", "transcribe")
        clip: Clip = upload.read(rate := self._model.sample_rate, self.max_input_seconds)

        def work(emit: Emit) -> None:
            emit((together("hear", self._model.transcribe_all, clip), len(clip.samples) / rate))

        return work

    def _speak(self, texts: list[str], prompt: Path | None, streamed: bool) -> Iterator[Speech]:
        for text in texts:
            self._model.check_text(text)
        for text in texts:
            yield together(("speak", prompt), lambda batch: self._model.speak_all(batch, prompt), text)

    def _checked_voice(self, file: Path | None) -> Path | None:
        self._model.voice_prompt(file)
        return file


def passages(text: str) -> list[str]:
    """Whole sentences where they fit, for a model speaks one turn's worth at a time."""
    packed = [""]
    for sentence in re.split(r"(?<=[.!?]\s)|(?<=\n)", text):
        for piece in textwrap.wrap(sentence, PASSAGE, replace_whitespace=False, drop_whitespace=False):
            if len(packed[-1]) + len(piece) > PASSAGE and re.search(r"\w", piece) and re.search(r"\w", packed[-1]):
                packed.append("")
            packed[-1] += piece
    return packed


def is_possible(attempt: Callable[[], object]) -> bool:
    with contextlib.suppress(UserError):
        attempt()
        return True
    return False
