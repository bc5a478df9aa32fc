"""Audio from a request and into an answer, in memory alone."""

import hashlib
import io
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import av
import numpy as np

from espnet_cot.api.speech import Speech
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, resample
from espnet_cot.data.clips import Clip, read_clip
from espnet_cot.data.ffmpeg import decode_open
from espnet_cot.server.limits import Refusal, TooLong

RATE = 24_000  # OpenAI's, which its raw samples do not state


class Format(NamedTuple):
    container: str
    codec: str
    media_type: str


RAW = Format("s16le", "pcm_s16le", "audio/pcm")
FORMATS = {
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg"),
    "flac": Format("flac", "flac", "audio/flac"),
    "opus": Format("ogg", "libopus", "audio/ogg"),
    "aac": Format("adts", "aac", "audio/aac"),
    "pcm": RAW,
    "pcm16": RAW,
}


@dataclass(frozen=True)
class Upload:
    name: str  # for messages
    content: bytes

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.content).digest()

    def read(self, rate: int, max_seconds: float) -> Clip:
        """Whatever its format is said to be."""
        if not self.content:
            raise Refusal(f"{self.name}: is empty")
        samples, file_rate = decode_open(io.BytesIO(self.content), self.name, max_seconds)
        if len(samples) > max_seconds * file_rate:
            raise TooLong(f"{self.name}: longer than {max_seconds:g} s, the limit for one input; cut it shorter")
        try:
            return replace(read_clip((samples, file_rate), rate, max_seconds), name=self.name)
        except UserError as error:  # which calls it an array
            raise Refusal(f"{self.name}:{str(error).partition(':')[2]}") from None


def raw_samples(speech: Speech) -> bytes:
    return _pcm16(resample(speech.samples, speech.sample_rate, RATE)).tobytes()


def encoded(chunks: list[Speech], form: Format) -> bytes:
    if (raw := b"".join(map(raw_samples, chunks))) and form is RAW:
        return raw
    frame = av.AudioFrame.from_ndarray(np.frombuffer(raw or bytes(2), "<i2")[None], format="s16", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    # Bit-exact output has no tags, so a WAV's header is the plain 44 bytes.
    with av.open(file := io.BytesIO(), "w", form.container, container_options={"fflags": "bitexact"}) as container:
        stream = container.add_stream(form.codec, RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def _pcm16(samples: Samples) -> np.ndarray:
    return (samples.clip(-1, 1) * 32767).round().astype("<i2")
