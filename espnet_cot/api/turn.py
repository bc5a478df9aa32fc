"""One turn, streamed as it is made: for a conversation, and for the server."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from espnet_cot.api.speech import Response, Speech
from espnet_cot.models.speechlm.decoding.decoder import Frames, Text
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import SpeechTokenizer, Stream

LONGEST_CHUNK = 0.32  # seconds


@dataclass(frozen=True)
class Written:
    field: str  # `transcript`, `reply`, or another text of the chain
    text: str


Event = Written | Speech


class Speaker:
    """Gathers frames into chunks, and decodes each with the codec's state carried over.

    The first chunk is `shortest`, or one frame. They double up to `longest`, for each costs the codec a pass.
    """

    def __init__(self, codec: SpeechTokenizer, stream: Stream, shortest: float = 0, longest: float = LONGEST_CHUNK):
        self._stream, self._codec = stream, codec
        self._wanted, self._most = (max(1, round(seconds * codec.frame_rate)) for seconds in (shortest, longest))
        self._waiting: list[Units] = []
        self._frames = 0
        self.whole_seconds: float | None = None  # once the last frame is known, which the talker's is at once

    def take(self, frames: Frames) -> Iterator[Speech]:
        self._waiting += list(frames.units[:, None])
        self._frames += len(frames.units)
        self.whole_seconds = self._frames / self._codec.frame_rate if frames.last else None
        is_over = False
        while not is_over and (frames.last or len(self._waiting) >= self._wanted):
            chunk, self._waiting = self._waiting[: self._wanted], self._waiting[self._wanted :]
            is_over, self._wanted = frames.last and not self._waiting, min(2 * self._wanted, self._most)
            if len(samples := self._stream(np.concatenate([frames.units[:0], *chunk]), is_over)):
                yield Speech(samples, self._codec.sample_rate, frames.truncated and is_over)


class Turn:
    """Makes events of what a decoder streams, and then a response of them all."""

    def __init__(self, given: Mapping[str, str], speaker: Speaker | None, began: float) -> None:
        self._given, self._speaker, self._began = given, speaker, began
        self.texts = dict(given)
        self._written: dict[str, Text] = {}
        self._chunks: list[Speech] = []
        self._ends: dict[str, float] = {}  # of each link, in seconds
        self._first_audio: float | None = None
        self._speech_is_truncated = False

    def events(self, made: Iterator[tuple[str, Text | Frames]]) -> Iterator[Event]:
        yield from (Written(field, text) for field, text in self._given.items())
        for target, part in made:
            if isinstance(part, Text):
                self._written[target], self.texts[target], self._ends[target] = part, part.cleaned, self._seconds
                yield Written(target, part.cleaned)
                continue
            self._speech_is_truncated = part.truncated
            for chunk in self._speaker.take(part) if self._speaker else ():
                self._chunks.append(chunk)
                self._ends[target] = self._seconds
                self._first_audio = self._first_audio or self._ends[target]
                yield chunk

    def response(self, spoken_field: str | None, history_cut: int) -> Response:
        """Once the events have run out."""
        audio = None
        if self._chunks:
            samples = np.concatenate([chunk.samples for chunk in self._chunks])
            audio = Speech(samples, self._chunks[0].sample_rate, self._speech_is_truncated)
            audio = audio.checked_against(self.texts.get(spoken_field or ""))
        truncated = self._speech_is_truncated or any(text.truncated for text in self._written.values())
        spans = dict(zip(self._ends, np.diff([0, *self._ends.values()]).tolist(), strict=True))
        response = Response.of(self._given, self._written, audio, truncated, self._seconds)
        return replace(response, first_audio_seconds=self._first_audio, link_seconds=spans, history_cut=history_cut)

    @property
    def _seconds(self) -> float:
        return time.perf_counter() - self._began
