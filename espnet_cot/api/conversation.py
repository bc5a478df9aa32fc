"""A conversation: turn after turn on one cache, with each reply streamed as it is made."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from espnet_cot.api.speech import Response, Speech
from espnet_cot.console.errors import UserError
from espnet_cot.data.clips import Audio, Clip
from espnet_cot.models.speechlm.decoding.decoder import Frames, Text
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.models.speechlm.sequences.history import HISTORY, History, Said
from espnet_cot.models.speechlm.sequences.render import Fields, Value
from espnet_cot.models.speechlm.settings import DecodeSettings
from espnet_cot.units.store import Units

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel

LONGEST_CHUNK = 0.32  # seconds; the first is one frame, and they double, for each costs the codec a pass


@dataclass(frozen=True)
class Written:
    field: str  # `transcript`, `reply`, or another text of the chain
    text: str


Event = Written | Speech


class Conversation:
    """One visitor's state. Many may share a model; none may be used by two threads at once."""

    def __init__(self, model: "DialogueModel", voice: Audio | None, settings: DecodeSettings) -> None:
        self._model, self._chain, self._context = model, model.chain, PromptCache(model.bundle.model, 1)
        self.settings, self._voice = settings, model.voice_fields(self._chain, voice)
        self._said: deque[Said] = deque(maxlen=self._chain.history.turns if self._chain.history else 0)
        self._last_turn: tuple[History, Fields] | None = None
        self.last: Response | None = None  # once a stream has run out
        model.hear([])  # the codec and any recogniser get ready now, and not in the first turn
        if model.has_codec:
            model.tokenizer.decode([])

    @property
    def history(self) -> History:
        """What the model remembers: nothing, if it was trained without history."""
        return tuple(self._said)

    def set_voice(self, voice: Audio | None) -> None:
        self._voice = self._model.voice_fields(self._chain, voice)

    def respond(self, audio: Audio | Clip) -> Response:
        deque(self.stream(audio), maxlen=0)
        assert self.last is not None
        return self.last

    def stream(self, audio: Audio | Clip) -> Iterator[Event]:
        """Each text as it is finished, then the first sample's audio in chunks."""
        began = time.perf_counter()
        [heard] = self._model.hear([self._model.listen(audio, allow_silence=False)])
        self._last_turn = self.history, heard
        return self._run(self.history, heard, {}, began)

    def redo(self, transcript: str | None = None, reply: str | None = None) -> Iterator[Event]:
        """The last turn again, in place of itself, from the texts that are given."""
        if self._last_turn is None:
            raise UserError("there is no turn to run again yet")
        if reply is not None and transcript is None and self.last is not None:
            transcript = self.last.transcript
        given = {field: text for field, text in {TRANSCRIPT: transcript, REPLY: reply}.items() if text is not None}
        if lacking := given.keys() - self._chain.targets:
            raise UserError(f"this model's chain has no {min(lacking)} to correct")
        # The model's own texts may be anything, and only the user's are checked.
        own = self.last.texts if self.last else {}
        texts = {f: text if own.get(f) == text else self._model.checked(text, f) for f, text in given.items()}
        return self._run(*self._last_turn, texts, time.perf_counter())

    def _run(self, history: History, heard: Fields, given: dict[str, str], began: float) -> Iterator[Event]:
        model, texts, chunks, truncated = self._model, dict(given), [], False
        fields: dict[str, Value] = {**heard, **self._voice, **given}
        fields |= {HISTORY: history} if history else {}
        seconds, decoder, self.last = {}, model.bundle.decoder(self.settings), None
        yield from (Written(field, text) for field, text in given.items())
        self._remember(history, texts)
        written: dict[str, Text] = {}
        speaker, first_audio = _Speaker(model) if model.has_codec else None, None
        for target, made in decoder.stream(self._chain, model.seed_name(fields), fields, self._context):
            truncated, cut_short = truncated or made.truncated, made.truncated
            if not isinstance(made, Frames):
                written[target], texts[target], seconds[target] = made, made.cleaned, time.perf_counter() - began
                self._remember(history, texts)  # now, for a caller may stop listening at any time
                yield Written(target, made.cleaned)
            elif speaker and (chunk := speaker.take(made)):
                chunks.append(chunk.samples)
                seconds[target] = time.perf_counter() - began
                first_audio = first_audio or seconds[target]
                yield chunk
        audio = Speech(np.concatenate(chunks), model.tokenizer.sample_rate, cut_short) if chunks else None
        audio = audio and audio.checked_against(texts.get(self._chain.links[-1].spoken_field or ""))
        cut = model.bundle.renderer.fitted(self._chain, fields).cut_pieces
        response = Response.of(given, written, audio, truncated, time.perf_counter() - began)
        self.last = replace(response, first_audio_seconds=first_audio, link_seconds=_spans(seconds), history_cut=cut)
        decoder.prefill_history(
            self._chain, self.history, self._context
        )  # while the user listens, and not after they ask

    def _remember(self, history: History, texts: dict[str, str]) -> None:
        roles = {"user": TRANSCRIPT, "agent": REPLY}
        self._said.clear()
        self._said.extend([*history, *(Said(role, texts[field]) for role, field in roles.items() if field in texts)])


class _Speaker:
    """Gathers frames into chunks, and decodes each with the codec's state carried over."""

    def __init__(self, model: "DialogueModel") -> None:
        self._stream, self._rate = model.tokenizer.stream(), model.tokenizer.sample_rate
        self._waiting: list[Units] = []
        self._wanted, self._most = 1, max(1, round(LONGEST_CHUNK * model.tokenizer.frame_rate))

    def take(self, frames: Frames) -> Speech | None:
        self._waiting.append(frames.units)
        if sum(map(len, self._waiting)) < self._wanted and not frames.last:
            return None
        samples = self._stream(np.concatenate(self._waiting), frames.last)
        self._waiting, self._wanted = [], min(2 * self._wanted, self._most)
        return Speech(samples, self._rate, frames.truncated) if len(samples) else None


def _spans(ends: dict[str, float]) -> dict[str, float]:
    return dict(zip(ends, np.diff([0, *ends.values()]).tolist(), strict=True))
