"""A joint model: `transcribe` and `speak`."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from espnet_cot.accel.devices import pick_device
from espnet_cot.api.speech import Speech
from espnet_cot.console.errors import UserError
from espnet_cot.data.clips import Audio, Clip, if_speech, read_clip
from espnet_cot.models.inference_settings import JointInferenceSettings
from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.alphabet import plain
from espnet_cot.models.joint.runner import Runner
from espnet_cot.models.joint.vocoder import Vocoder

PROMPT_SECONDS = 30


class JointModel:
    def __init__(self, name: str | Path, folder: Path, ngpu: int = 0, settings: Iterable[str] = ()) -> None:
        self.settings, self.name, self._device = (
            JointInferenceSettings.read(folder, settings),
            str(name),
            pick_device(ngpu),
        )
        self._runner = Runner(folder, self.settings.decode, self._device)

    @property
    def sample_rate(self) -> int:
        return self._runner.sample_rate

    @property
    def lacks_voice(self) -> bool:
        return self._runner.bundle.description.prompted and self._runner.bundle.voice is None

    def transcribe(self, audio: Audio) -> str:
        return self.transcribe_all([audio])[0]

    def transcribe_all(self, audios: Sequence[Audio | Clip]) -> list[str]:
        """Audio with no speech gives an empty transcript."""
        self.require("stt", "transcribe")
        return self._runner.hear(
            [self.listen(audio).samples for audio in audios], detect_speech=self.settings.detect_speech
        )

    def raw_and_cleaned_transcripts(self, audios: Sequence[Audio | Clip]) -> list[tuple[str, str]]:
        """They are alike, for CTC cannot loop."""
        return [(text, text) for text in self.transcribe_all(audios)]

    def speak(self, text: str, voice: Audio | None = None) -> Speech:
        return self.speak_all([text], voice)[0]

    def speak_all(self, texts: Sequence[str], voice: Audio | None = None) -> list[Speech]:
        mels, rate = self.log_mels(texts, voice), self._runner.sample_rate
        clips = self._vocoder.decode(mels)
        return [Speech(clip, rate).checked_against(text) for clip, text in zip(clips, texts, strict=True)]

    def log_mels(self, texts: Sequence[str], voice: Audio | None = None) -> list[Floats]:
        """[frames, bins] for each text, for a vocoder of your own."""
        for text in texts:
            self.check_text(text)
        return self._runner.speak(texts, [self.voice_prompt(voice)] * len(texts), self._runner.passes["tts"])[-1]

    def listen(self, audio: Audio | Clip, *, allow_silence: bool = True) -> Clip:
        """Read and check one input, so that a caller can set bad ones aside before it makes a batch."""
        rate = self._runner.sample_rate
        clip = audio if isinstance(audio, Clip) else read_clip(audio, rate, self.settings.max_input_seconds)
        if not allow_silence:
            if_speech(clip, rate, self.settings.detect_speech).require_speech()
        return clip

    def respond(self, *_: object, **__: object) -> NoReturn:
        raise UserError(f"{self.name}: is a joint STT and TTS model, which can transcribe and speak, but not respond")

    respond_all = conversation = require_dialogue = require_listening = respond

    def was_trained_on(self, task: str) -> bool:
        return bool(self._runner.passes[task])

    def require(self, task: str, verb: str) -> None:
        if not self.was_trained_on(task):
            raise UserError(f"{self.name}: cannot {verb}, for it was not trained on the task {task}")

    def check_text(self, text: str) -> None:
        self.require("tts", "speak")
        if len(text) > (limit := self.settings.max_text_characters):
            raise UserError(f"the text is longer than {limit} characters; speak it in parts")
        if not plain(text):
            raise UserError("the text is empty: there is nothing to speak")
        bundle = self._runner.bundle
        if unknown := sorted({*bundle.alphabet.unknown(text), *({*plain(text)} & {*bundle.description.unspoken})}):
            listed = " ".join(each if each.isprintable() else ascii(each) for each in unknown[:20])
            advice = "; write numbers in words" if any(map(str.isdigit, unknown)) else ""
            raise UserError(f"the text holds characters that {self.name} never saw in training: {listed}{advice}")

    def voice_prompt(self, voice: Audio | None) -> Floats | None:
        bundle = self._runner.bundle
        if voice is None:
            if self.lacks_voice:
                raise UserError(f"{self.name}: has no default voice; give a few seconds of speech with --voice")
            return self._runner.prompt(None)
        if not bundle.description.prompted:
            raise UserError(f"{self.name}: has one voice, and takes no prompt")
        clip = read_clip(voice, self._runner.sample_rate, PROMPT_SECONDS, cut=True)
        return self._runner.prompt(self.listen(clip, allow_silence=False).samples)

    @cached_property
    def _vocoder(self) -> Vocoder:
        return Vocoder(self.settings.vocoder, self._runner.bundle.description.mel, self._device)
