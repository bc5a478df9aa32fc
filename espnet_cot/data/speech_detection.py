"""Whether and where audio holds speech, by Silero's voice detector. Recognisers make words up for any other sound."""

import functools
from typing import Any

import numpy as np

from espnet_cot.data.audio import Samples, Seconds, is_silent, level, resample

RATE = 16_000
WINDOW, HOP = 4, 3  # seconds; they overlap, so that a lone word is whole in one of them
THRESHOLD, FRAMES = 0.7, 4  # speech is this likely over this many frames of 32 ms; docs/inference.md has the errors


def has_speech(samples: Samples, rate: int) -> bool:
    """Stops at the first window that has any."""
    starts = range(0, max(len(samples) - (WINDOW - HOP) * rate, 1), HOP * rate)
    return any(_likelihood(samples[start : start + WINDOW * rate], rate) >= THRESHOLD for start in starts)


def speech_spans(samples: Samples, pause: Seconds, longest: Seconds) -> list[slice]:
    """Of samples at `RATE`."""
    silero, detector = _silero()
    limits = {"min_silence_duration_ms": 1000 * pause, "max_speech_duration_s": longest}
    found = silero.get_speech_timestamps_sequence(samples, detector, speech_pad_ms=100, **limits)
    return [slice(span["start"], span["end"]) for span in found]


def _likelihood(window: Samples, rate: int) -> float:
    if is_silent(window, rate):
        return 0.0
    by_frame = _silero()[1].audio_forward(resample(level(window, rate), rate, RATE))  # levelled, for quiet speech
    return np.convolve(by_frame, np.ones(FRAMES) / FRAMES).max()


@functools.cache
def _silero() -> tuple[Any, Any]:
    """The library, and its ONNX model, which keeps no state and so serves any thread."""
    import torch

    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # importing it leaves torch one thread
    return silero_vad, silero_vad.load_silero_vad(sequence=True)
