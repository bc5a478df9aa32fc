"""A batch: which tasks each example serves, with every random draw made."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.alphabet import Symbols, least_counts
from espnet_cot.models.joint.augment import disturbed, stretched
from espnet_cot.models.joint.datasets import Example, JointDataset
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.masks import Mask, band_mask, span_mask
from espnet_cot.models.joint.settings import WRITING, TaskName, TrainSettings


def _empty() -> Any:
    return np.zeros(0)


@dataclass(frozen=True)
class Item:
    """An example, with what its tasks need of it. The arrays that they do not need are empty."""

    frames: int
    tasks: list[TaskName]
    symbols: Symbols = field(default_factory=_empty)
    mel: Floats = field(default_factory=_empty)  # normalised
    heard: Floats = field(default_factory=_empty)  # what STT and ST2T get of it
    prompt: Floats | None = None
    hidden: Mask = field(default_factory=_empty)  # of `mel`, in ST2S or S2S
    # A draw for each character that a text could have, and the share below which it is masked.
    draws: Floats = field(default_factory=_empty)
    masked_share: float = 0.0
    own_text: bool = False


@dataclass(frozen=True)
class Batch:
    items: list[Item]
    settings: TrainSettings

    @property
    def paired(self) -> list[Item]:
        return [item for item in self.items if len(item.heard)]

    @property
    def learns_durations(self) -> bool:
        return bool({"tts", "t2t"} & {*self.settings.tasks})

    def weight_of(self, task: TaskName) -> float:
        return 1.0 if task in WRITING else self.settings.loss.mel

    @property
    def weight(self) -> float:
        symbols = sum(len(item.symbols) for item in self.paired) * self.learns_durations
        frames = sum(item.frames * self.weight_of(task) for item in self.items for task in item.tasks)
        return frames + symbols * self.settings.loss.duration


class Drawer:
    """Makes items: augmented and with some tasks for training, or plain and with every task for dev."""

    def __init__(self, bundle: JointBundle, examples: JointDataset, settings: TrainSettings, *, training: bool) -> None:
        self._bundle, self._examples, self._settings, self._training = bundle, examples, settings, training
        mel, self._stack = bundle.description.mel, bundle.model.stack
        self._frame_rate = mel.rate / mel.hop

    def paired(self, example: Example, rng: np.random.Generator) -> Item:
        settings, symbols = self._settings, self._bundle.alphabet.encode(example.text)
        mel = self._mel(example, int(least_counts(symbols).sum()), rng)
        frames, tasks = len(mel) // self._stack, list(self._paired_tasks(rng))
        prompt = self._examples.prompt(example, rng) if {"tts", "st2s"} & {*tasks} else None
        text_share, speech_share = rng.uniform(settings.masks.least, settings.masks.most, 2)
        return Item(
            frames,
            tasks,
            symbols,
            mel,
            heard=disturbed(mel, settings.augment, self._frame_rate, rng) if self._training else mel,
            prompt=None if prompt is None else self._bundle.normalised(prompt),
            hidden=band_mask(mel.shape, speech_share, rng) if "st2s" in tasks else _empty(),
            draws=rng.random(frames, np.float32),
            masked_share=text_share,
            own_text=rng.random() < settings.masks.own_text and "stt" in tasks,
        )

    def speech_alone(self, example: Example, rng: np.random.Generator) -> Item:
        mel, masks = self._mel(example, 1, rng), self._settings.masks
        hidden = span_mask(mel.shape, masks.span_starts, masks.span_frames, rng)
        return Item(len(mel) // self._stack, ["s2s"], mel=mel, hidden=hidden)

    def text_alone(self, example: Example, frames: int, rng: np.random.Generator) -> Item:
        symbols = self._bundle.alphabet.encode(example.text)
        frames = max(frames, int(least_counts(symbols).sum()))
        share = self._settings.masks.t2t_characters
        return Item(frames, ["t2t"], symbols, draws=rng.random(frames, np.float32), masked_share=share)

    def _paired_tasks(self, rng: np.random.Generator) -> Iterator[TaskName]:
        settings = self._settings
        # With no STT, an utterance that is not spoken would serve for nothing.
        shares: dict[TaskName, float] = {"stt": 1, "tts": settings.shares.tts if "stt" in settings.tasks else 1}
        shares |= {"st2t": settings.shares.st2t, "st2s": settings.shares.st2s}
        for task, share in shares.items():
            if (rng.random() < share or not self._training) and task in settings.tasks:
                yield task

    def _mel(self, example: Example, least_frames: int, rng: np.random.Generator) -> Floats:
        tempo = self._settings.augment.tempo * self._training
        frames = max(int(example.frames * rng.uniform(1 - tempo, 1 + tempo)) // self._stack, least_frames)
        return self._bundle.normalised(stretched(self._examples.mels[example.id], frames * self._stack))
