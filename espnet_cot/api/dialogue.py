"""A dialogue model: `respond`, `transcribe` and `speak`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.api.speech import Speech
from espnet_cot.compute import pick_device
from espnet_cot.data.clips import Audio, Clip, load_clip
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.inference_settings import InferenceSettings
from espnet_cot.speechlm.chain import Chain
from espnet_cot.speechlm.decoder import Decoded
from espnet_cot.speechlm.folder import Bundle
from espnet_cot.speechlm.render import Fields
from espnet_cot.units.catalog import load_identified
from espnet_cot.units.store import Units

if TYPE_CHECKING:
    from espnet_cot.scoring.selection import Selector


@dataclass(frozen=True)
class Response:
    """A part that the model's chain does not produce is None."""

    transcript: str | None
    reply: str | None
    audio: Speech | None
    texts: dict[str, str]  # every text of the chain, by field
    truncated: bool  # a text or the speech reached its length limit


class DialogueModel:
    def __init__(self, name: str | Path, folder: Path, ngpu: int = 0, settings: Iterable[str] = ()) -> None:
        self.settings, self._device = InferenceSettings.read(folder, settings), pick_device(ngpu)
        self._name, self._bundle = name, Bundle.load(folder, self._device)
        self._tokenizer = load_identified(self._bundle.description.speech_tokenizer, self._device, folder)
        self._chain, self._decoder = self._bundle.description.chain, self._bundle.decoder(self.settings.decode)

    def respond(self, audio: Audio, voice: Audio | None = None) -> Response:
        return self.respond_all([audio], voice)[0]

    def transcribe(self, audio: Audio) -> str:
        return self.transcribe_all([audio])[0]

    def respond_all(self, audios: Sequence[Audio | Clip], voice: Audio | None = None) -> list[Response]:
        if {*self._chain.inputs} - {"user_speech", "voice"} or "user_speech" not in self._chain.inputs:
            raise UserError(
                f"{self._name}: cannot respond to speech alone; its chain takes {', '.join(self._chain.inputs)}"
            )
        prompt, clips = self._voice(self._chain, voice), [self.listen(audio, allow_silence=False) for audio in audios]
        decoded = self._decode(self._chain, [{"user_speech": units, **prompt} for units in self._encode(clips)])
        texts = [{field: text.cleaned for field, text in each.texts.items()} for each in decoded]
        speeches = self._select(decoded, [own.get(self._chain.links[-1].spoken_field or "") for own in texts])
        truncated = [
            any(part.truncated for part in (*each.texts.values(), speech) if part)
            for each, speech in zip(decoded, speeches, strict=True)
        ]
        return [
            Response(own.get("transcript"), own.get("reply"), speech, own, cut)
            for own, speech, cut in zip(texts, speeches, truncated, strict=True)
        ]

    def transcribe_all(self, audios: Sequence[Audio | Clip]) -> list[str]:
        """Silence gives an empty transcript."""
        chain, clips = self._link("transcribe", "transcript", {"user_speech"}), [self.listen(audio) for audio in audios]
        audible = self._encode([clip for clip in clips if len(clip.samples)])
        decoded = iter(self._decode(chain, [{"user_speech": units} for units in audible]))
        return [next(decoded).texts["transcript"].cleaned if len(clip.samples) else "" for clip in clips]

    def speak(self, text: str, voice: Audio | None = None) -> Speech:
        chain, text = self._link("speak a text", "reply_speech", {"reply", "voice"}), " ".join(text.split())
        if not text:
            raise UserError("the text is empty: there is nothing to speak")
        if len(self._bundle.text.encode(text)) > (limit := self.settings.decode.max_text_pieces):
            raise UserError(f"the text is longer than one turn, {limit} text pieces; speak it a sentence at a time")
        if unknown := self._bundle.text.unknown(text):
            raise UserError(f"the text holds characters that {self._name} never saw in training: {' '.join(unknown)}")
        [speech] = self._select(self._decode(chain, [{"reply": text, **self._voice(chain, voice)}]), [text])
        if speech is None:
            raise UserError(f"{self._name}: cannot speak, for its units have no codec")
        return speech

    def listen(self, audio: Audio | Clip, *, allow_silence: bool = True) -> Clip:
        """Read and check one input, so that a caller can set bad ones aside before it makes a batch."""
        clip = (
            audio
            if isinstance(audio, Clip)
            else load_clip(audio, self._tokenizer.sample_rate, self.settings.max_input_seconds)
        )
        if not len(clip.samples) and not allow_silence:
            raise UserError(f"{clip.name}: silent, or too short to hold a word")
        return clip

    def _link(self, verb: str, target: str, given: set[str]) -> Chain:
        for link in self._chain.links:
            if link.target == target and given - {"voice"} <= {*link.given} <= given:
                return Chain(links=[link])
        raise UserError(
            f"{self._name}: cannot {verb}, for its chain has no link from {' and '.join(sorted(given))} to {target}"
        )

    def _voice(self, chain: Chain, voice: Audio | None) -> dict[str, Units]:
        if "voice" not in chain.inputs:
            if voice is not None:
                raise UserError(f"{self._name}: its chain takes no voice prompt")
            return {}
        if voice is not None:
            clip = load_clip(voice, self._tokenizer.sample_rate, self.settings.max_input_seconds, cut=True)
            return {
                "voice": self._encode([self.listen(clip, allow_silence=False)])[0][
                    : self._bundle.description.voice_frames
                ]
            }
        if self._bundle.voice is None:
            raise UserError(f"{self._name}: has no default voice; give a few seconds of speech with --voice")
        return {"voice": self._bundle.voice}

    def _encode(self, clips: list[Clip]) -> list[Units]:
        return self._tokenizer.encode([clip.samples for clip in clips])

    def _decode(self, chain: Chain, examples: list[Fields]) -> list[Decoded]:
        # Named, and so seeded, by content: an input gets the same answer whatever comes with it.
        names = [
            fingerprint([v if isinstance(v, str) else v.tolist() for k, v in each.items() if k != "voice"])
            for each in examples
        ]
        decoded = self._decoder.decode(chain, dict(zip(names, examples, strict=True)))
        return [decoded[name] for name in names]

    def _select(self, decoded: list[Decoded], texts: list[str | None]) -> list[Speech | None]:
        if not decoded or not decoded[0].samples or not self._bundle.description.speech_tokenizer.settings.has_codec:
            return [None] * len(decoded)
        selections = self._selector.select([[sample.units for sample in each.samples] for each in decoded], texts)
        return [
            Speech(
                selection.audio[selection.chosen], self._tokenizer.sample_rate, each.samples[selection.chosen].truncated
            )
            for each, selection in zip(decoded, selections, strict=True)
        ]

    @cached_property
    def _selector(self) -> "Selector":
        from espnet_cot.scoring.selection import Selector
        from espnet_cot.selectors import load_selector

        return Selector(self._tokenizer, lambda: load_selector(self.settings.select.model, self._device))
