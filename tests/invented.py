"""Invented audio, calls and models for the tests."""

import json

import numpy as np
import soundfile

from espnet_cot.data.manifests import Utterance

WORDS = "red green blue train table river window paper music garden".split()  # noqa: SIM905
FORMANTS = np.array([(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410), (440, 1020, 2240)])
SYLLABLES = 6  # a second
NOISES = ("white", "pink", "brown", "hum50", "hum60", "clicks", "tone")


def babble(seconds, rate=8000, seed=0):
    """A voice that glides from vowel to vowel: speech to the detector, and different for each seed."""
    rng, times = np.random.default_rng(seed), np.arange(int(seconds * rate)) / rate
    knots = np.arange(int(seconds * SYLLABLES) + 2) / SYLLABLES
    pitch = np.interp(times, knots, rng.uniform(110, 170, len(knots)))
    vowels = FORMANTS[np.cumsum(rng.integers(1, len(FORMANTS), len(knots))) % len(FORMANTS)]
    formants, phase = [np.interp(times, knots, own) for own in vowels.T], 2 * np.pi * np.cumsum(pitch) / rate
    sound = sum(
        np.sin(n * phase) / n * sum(1 / (1 + ((n * pitch - formant) / 90) ** 2) for formant in formants)
        for n in range(1, 20)
    ) * (2 - np.cos(2 * np.pi * SYLLABLES * times))
    return (0.4 * sound / np.abs(sound).max(initial=1e-9)).astype(np.float32)


def noise(kind, seconds=3, rate=16_000, rms=0.03):
    rng, times = np.random.default_rng(0), np.arange(int(seconds * rate)) / rate
    if kind in NOISES[:3]:
        spectrum = np.fft.rfft(rng.normal(size=len(times)))
        sound = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (NOISES.index(kind) / 2))
    elif kind == "clicks":
        sound = rng.random(len(times)) < 4 / rate
    else:
        lowest, harmonics = (440, 1) if kind == "tone" else (int(kind[3:]), 12)
        sound = sum(np.sin(2 * np.pi * lowest * n * times) / n for n in range(1, harmonics + 1))
    return ((sound - sound.mean()) * rms / sound.std()).clip(-1, 1).astype(np.float32)


def utterance(side, start, end, text="one two three four five", name=None, **custom):
    name = name or f"{side}{start:g}"
    return Utterance(name, "call", "call", "AB".index(side), side, start, end, text, {"role": side, **custom})


def write_call(folder, name, turns=4, seed=0, rate=8000):
    """A two-channel call with timed words: turns of five words in one second, every second and a half."""
    rng = np.random.default_rng(seed)
    audio, words = np.zeros((int(turns * 1.5 * rate), 2), np.float32), []
    for turn in range(turns):
        start = turn * 1.5
        audio[int(start * rate) : int((start + 1) * rate), turn % 2] = babble(1, rate, seed * 100 + turn)
        for index, word in enumerate(rng.choice(WORDS, 5, replace=False)):
            times = {"start": round(start + index / 5, 3), "end": round(start + (index + 1) / 5, 3)}
            words.append({"speaker": "AB"[turn % 2], "word": str(word), **times})
    for part in ("audio", "text"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / "audio" / f"{name}.wav", audio, rate)
    (folder / "text" / f"{name}.json").write_text(json.dumps(words))
    return words


def two_sides(spans, seconds, rate=8000):
    """[samples, 2], with sound only in each (channel, start, end)."""
    audio = np.zeros((int(seconds * rate), 2), np.float32)
    for seed, (channel, start, end) in enumerate(spans):
        sound = babble(end - start, rate, seed)
        audio[int(start * rate) : int(start * rate) + len(sound), channel] = sound
    return audio


def put(path, content, rate=8000):
    """Write text, bytes or audio, making the folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        sphere = {"format": "NIST", "subtype": "ULAW"} if path.suffix.lower() == ".sph" else {}
        soundfile.write(path, content, rate, **sphere)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
