"""Invented audio, calls and models for the tests."""

import json

import numpy as np
import soundfile

from espnet_cot.data.manifests import Utterance

WORDS = "red green blue train table river window paper music garden".split()  # noqa: SIM905


def babble(seconds, rate=8000, seed=0):
    """Tones that change every tenth of a second: loud enough to be speech, and different for each seed."""
    rng = np.random.default_rng(seed)
    pitches = np.repeat(rng.uniform(150, 900, int(seconds * 10) + 1), rate // 10 + 1)[: int(seconds * rate)]
    return (0.3 * np.sin(2 * np.pi * np.cumsum(pitches) / rate)).astype(np.float32)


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
