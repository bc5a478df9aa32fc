"""The work that both sides are given, and how it is timed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from espnet_cot.data.audio import Samples, resample
from espnet_cot.data.ffmpeg import decode_file
from espnet_cot.scoring.metrics import TextMetrics
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.store import Units

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BACKBONE = f"HuggingFaceTB/SmolLM2-{'1.7B' if DEVICE == 'cuda' else '135M'}-Instruct"
MIMI, SELECTING_WHISPER, JUDGE = "kyutai/mimi", "openai/whisper-small", "openai/whisper-base"
STREAMS, CODES, FRAME_RATE, MIMI_RATE, WHISPER_RATE = 8, 2048, 12.5, 24_000, 16_000
UNITS = UnitSettings(streams=STREAMS)
PIECES_A_SECOND = 3
TRAIN_BATCH = 48 if DEVICE == "cuda" else 12  # exchanges, on average
WORDS = ("the", "train", "is", "late", "and", "we", "can", "call", "you", "on", "time", "today")  # a piece each


@dataclass(frozen=True)
class Exchange:
    name: str
    user_speech: Units
    transcript: str
    reply: str
    reply_speech: Units

    @property
    def pieces(self) -> tuple[int, int]:
        return len(self.transcript.split()), len(self.reply.split())

    @property
    def targets(self) -> int:
        return sum(self.pieces) + len(self.reply_speech)


def exchanges(count: int, seconds: tuple[float, float] = (1, 10)) -> list[Exchange]:
    """Untrained speech heads never end a turn, so each side is told how long its answers are to be."""
    rng = np.random.default_rng(count)

    def turn() -> tuple[Units, str]:
        length = rng.uniform(*seconds)
        units = rng.integers(CODES, size=(round(length * FRAME_RATE), STREAMS)).astype(np.uint16)
        return units, " ".join(rng.choice(WORDS, 2 * round(length * PIECES_A_SECOND / 2)))

    return [Exchange(str(number), *turn(), *reversed(turn())) for number in range(count)]


WARM_UP = exchanges(1, (1, 1))


def grouped_by_length(exchanges: list[Exchange]) -> list[list[Exchange]]:
    """The batches that length grouping gives on a corpus of real size, where they need next to no padding."""
    lengths = sorted(exchanges, key=lambda exchange: len(exchange.user_speech) + exchange.targets)
    batches = [lengths[start : start + TRAIN_BATCH] for start in range(0, len(lengths), TRAIN_BATCH)]
    return [batches[-1], *batches[1:-1], batches[0]]  # the two that are not timed lie at either end


@dataclass(frozen=True)
class Measured:
    value: float
    facts: dict[str, float] = field(default_factory=dict)
    outputs: object = None  # for comparing the two sides


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter() - began


class StepClock:
    """Told of each batch as its step begins. The first step warms up, and the last only stops the clock."""

    STEPS = 8

    def __init__(self) -> None:
        self._times: list[float] = []
        self._batches: list[Sequence[Exchange]] = []

    def tick(self, batch: Sequence[Exchange]) -> None:
        torch.get_device_module(DEVICE).synchronize()
        self._times.append(time.perf_counter())
        self._batches.append(batch)

    def rate(self, amount: Callable[[Exchange], float] = lambda exchange: exchange.targets) -> float:
        return sum(amount(each) for batch in self._batches[1:-1] for each in batch) / (self._times[-1] - self._times[1])


def real_speech(folder: Path, seconds: float = 120) -> list[Samples]:
    """The first files of a folder, each cut to whole frames."""
    clips: list[Samples] = []
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".flac", ".sph")):
        samples, rate = decode_file(path, 30)
        clip = resample(samples[:, 0].copy(), rate, MIMI_RATE)
        clips.append(clip[: len(clip) - len(clip) % round(MIMI_RATE / FRAME_RATE)])
        if sum(map(len, clips)) > seconds * MIMI_RATE:
            break
    return clips


def encoding(encode: Callable[[list[Samples]], list[Units]], folder: Path) -> Measured:
    clips, units = real_speech(folder), []
    encode(clips[:2])
    seconds = seconds_for(lambda: units.extend(encode(clips)))
    return Measured(sum(map(len, clips)) / MIMI_RATE / seconds, outputs=np.concatenate(units))


Replies = list[tuple[str, Samples]]


def short_replies(count: int = 200) -> Replies:
    from espnet_cot.corpora.mini_script import script
    from espnet_cot.corpora.mini_voices import RATE, VOICES, Voices

    voices, speakers = Voices(0), list(VOICES)
    return [
        (lines.reply, resample(voices.say(lines.reply, speakers[number % 2], "user"), RATE, WHISPER_RATE))
        for number, lines in enumerate(script("train", count))
    ]


def scoring(hear: Callable[[list[Samples]], list[str]], replies: Replies) -> Measured:
    (texts, clips), heard = zip(*replies, strict=True), []
    hear(list(clips[:2]))
    seconds = seconds_for(lambda: heard.extend(hear(list(clips))))
    return Measured(len(clips) / seconds, {"wer": TextMetrics().pooled_wer(texts, heard)}, np.array(heard))
