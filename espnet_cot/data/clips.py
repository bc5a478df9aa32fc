"""A user's audio, from a file or an array, made like the turns that a model was trained on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, Seconds, is_silent, level, resample, trim_silence
from espnet_cot.data.ffmpeg import decode_file
from espnet_cot.data.speech_detection import has_speech

Audio = str | Path | tuple[np.ndarray, int]  # a file, or samples and their rate
LOWEST_RATE = 4000


@dataclass(frozen=True)
class Clip:
    name: str  # for messages
    samples: Samples  # empty if the audio holds no speech

    def require_speech(self) -> None:
        if not len(self.samples):
            fix = "record it again or, if it does hold speech, set detect_speech=false"
            raise UserError(f"{self.name}: silent, only noise, or too short to hold a word; {fix}")


def load_clip(audio: Audio, rate: int, max_seconds: Seconds, *, cut: bool = False, detect_speech: bool = True) -> Clip:
    """Read, trim and level."""
    clip = if_speech(read_clip(audio, rate, max_seconds, cut=cut), rate, detect_speech)
    return Clip(clip.name, level(trim_silence(clip.samples, rate), rate)) if len(clip.samples) else clip


def if_speech(clip: Clip, rate: int, detect_speech: bool) -> Clip:
    """The clip, or an empty one."""
    is_speech = has_speech(clip.samples, rate) if detect_speech else not is_silent(clip.samples, rate)
    return clip if is_speech else Clip(clip.name, clip.samples[:0])


def read_clip(audio: Audio, rate: int, max_seconds: Seconds, *, cut: bool = False) -> Clip:
    """Mix down and resample. Audio over `max_seconds` is refused or, if `cut`, shortened."""
    if isinstance(audio, str | Path):
        name, (samples, given_rate) = str(audio), decode_file(Path(audio), max_seconds)
    elif isinstance(audio, tuple) and len(audio) == 2 and isinstance(audio[1], int | float | np.integer):
        name, samples, given_rate = "the array", _as_frames(np.asarray(audio[0])), int(audio[1])
    else:
        raise UserError("audio is a path, or a pair of samples and their rate")
    if given_rate < LOWEST_RATE:
        raise UserError(f"{name}: a rate of {given_rate} Hz is too low for speech")
    if len(samples) > max_seconds * given_rate and not cut:
        raise UserError(f"{name}: longer than {max_seconds:g} s, the limit for one input; cut it shorter")
    if not np.isfinite(samples).all():
        raise UserError(f"{name}: holds samples that are not finite numbers")
    return Clip(name, resample(_mixed_down(samples[: int(max_seconds * given_rate)]), given_rate, rate))


def _as_frames(array: np.ndarray) -> Samples:
    """[samples], [samples, channels] or [channels, samples] -> [samples, channels]"""
    if array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "if":
        raise UserError(
            f"the array: expected floats or signed integers by sample and channel, not {array.dtype}{list(array.shape)}"
        )
    frames = np.atleast_2d(array)
    frames = frames if frames.shape[0] > frames.shape[1] else frames.T
    full_scale = np.iinfo(array.dtype).max + 1.0 if array.dtype.kind == "i" else 1.0
    return (frames / full_scale).astype(np.float32)


def _mixed_down(frames: Samples) -> Samples:
    """The mean of the channels, with any that is wired the other way round turned back so that it does not cancel."""
    sample = frames[:: 1 + len(frames) // 2**21]  # an hour's copies would take gigabytes
    centred = sample - sample.mean(axis=0)
    signs = np.where(centred[:, centred.std(axis=0).argmax()] @ centred < 0, -1, 1)
    mono = frames @ (signs / len(signs)).astype(np.float32)
    return np.subtract(mono, mono.mean(), out=mono)
