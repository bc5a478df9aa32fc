"""Whether and where audio holds speech, by Silero's voice detector. Recognisers make words up for any other sound."""

import functools
from typing import Any

import numpy as np

from espnet_cot.data.audio import Samples, Seconds, is_silent, level, resample

RATE = 16_000
WINDOW, HOP = 4, 3  # seconds; they overlap, so that a lone word is whole in one of them
THRESHOLD, FRAMES = 0.7, 4  # speech is this likely over this many frames of 32 ms; docs/inference.md has the errors
SPECTRUM = RATE // 10  # samples: enough to part the harmonics of 50 Hz
STEADY = 0.98  # of a sound's energy lies in one spectrum; a word has far less


def has_speech(samples: Samples, rate: int) -> bool:
    """Stops at the first window that has any."""
    starts = range(0, max(len(samples) - (WINDOW - HOP) * rate, 1), HOP * rate)
    return any(_is_speech(samples[start : start + WINDOW * rate], rate) for start in starts)


def speech_spans(samples: Samples, pause: Seconds, longest: Seconds) -> list[slice]:
    """Of samples at `RATE`."""
    silero, detector = _silero()
    limits = {"min_silence_duration_ms": 1000 * pause, "max_speech_duration_s": longest}
    found = silero.get_speech_timestamps_sequence(samples, detector, speech_pad_ms=100, **limits)
    return [slice(span["start"], span["end"]) for span in found]


def _is_speech(window: Samples, rate: int) -> bool:
    if is_silent(window, rate) or len(window := resample(level(window, rate), rate, RATE)) < SPECTRUM:
        return False
    by_frame = _silero()[1].audio_forward(window)
    return np.convolve(by_frame, np.ones(FRAMES) / FRAMES).max() >= THRESHOLD and not _is_steady(window)


def _is_steady(window: Samples) -> bool:
    """The detector takes some buzzes and beeps for a held vowel, but a voice's pitch and formants move."""
    frames = np.lib.stride_tricks.sliding_window_view(window - window.mean(), SPECTRUM)[:: SPECTRUM // 4]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(SPECTRUM)))
    energies = np.linalg.eigvalsh(spectra @ spectra.T)
    return bool(energies[-1] >= STEADY * energies.sum())


@functools.cache
def _silero() -> tuple[Any, Any]:
    """The library, and its ONNX model, which keeps no state and so serves any thread."""
    import torch

    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # importing it leaves torch one thread
    return silero_vad, silero_vad.load_silero_vad(sequence=True)
