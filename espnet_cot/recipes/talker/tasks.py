"""What each part of the talker learns from, as tasks for the training loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, nll_loss

from espnet_cot.models.talker.aligner import Aligner
from espnet_cot.models.talker.layers import owners_of
from espnet_cot.models.talker.settings import STEPS_A_FRAME
from espnet_cot.models.talker.speller import Speller
from espnet_cot.models.talker.synthesizer import Script, Synthesizer, Timed
from espnet_cot.text.lexicon import Pronunciation
from espnet_cot.training.batching import Indexes, RankSlice, Schedule, pack
from espnet_cot.training.settings import LoopSettings
from espnet_cot.training.tally import Tally


@dataclass(frozen=True)
class Word:
    letters: str
    sounds: Pronunciation

    def __len__(self) -> int:
        return len(self.letters)


@dataclass(frozen=True)
class Lesson:
    voice: int
    symbols: list[int]
    timed: Timed

    def __len__(self) -> int:
        return len(self.timed.latents)


@dataclass(frozen=True)
class Batch:
    examples: list[Any]
    weight: float  # their letters or frames; 0 where a rank only takes its turn


Sums = Callable[[Any, list[Any]], dict[str, Tensor]]  # of a part's losses on some examples


class PartTask:
    blocks: Sequence[nn.Module] = ()

    def __init__(self, sums: Sums, train: Sequence[Any], dev: Sequence[Any], settings: LoopSettings) -> None:
        self._sums, self._train, self._dev = sums, train, dev
        self.schedule = Schedule([np.array(list(map(len, train)))], [1.0], settings.batch_rows, settings.seed)
        self._dev_plan = pack(np.arange(len(dev)), np.array(list(map(len, dev))), settings.batch_rows)

    def train_batch(self, examples: Indexes, rng: np.random.Generator, share: RankSlice) -> Batch:
        return _batch([self._train[number] for number in examples], share)

    def dev_batches(self, rank: RankSlice) -> Iterator[Batch]:
        for number, share in rank.deal(len(self._dev_plan)):
            yield _batch([self._dev[each] for each in self._dev_plan[number]], share)

    def losses(self, part: nn.Module, batch: Batch) -> dict[str, Tally]:
        sums = self._sums(part, batch.examples)
        return {
            name: Tally(total * bool(batch.weight), *total.new_tensor([batch.weight / len(sums), 0, 0]))
            for name, total in sums.items()
        }


def _batch(examples: list[Any], share: RankSlice) -> Batch:
    dealt = examples[share.number :: share.parts]
    return Batch(dealt or examples[:1], sum(map(len, dealt)))


def _joined(lessons: list[Lesson], part: nn.Module) -> Timed:
    device = next(part.parameters()).device
    return Timed(*(torch.cat(column).to(device) for column in zip(*(each.timed for each in lessons), strict=True)))


def speller_sums(speller: Speller, words: list[Word]) -> dict[str, Tensor]:
    return {"phonemes": speller.loss([word.letters for word in words], [word.sounds for word in words])}


def aligner_sums(aligner: Aligner, lessons: list[Lesson]) -> dict[str, Tensor]:
    truth = _joined(lessons, aligner)
    owners = owners_of(list(map(len, lessons)), truth.latents.device)
    heard, symbols = aligner(truth.latents, owners), owners.new_tensor([n for each in lessons for n in each.symbols])
    times = torch.arange(len(heard.symbols), device=owners.device).double() + 0.5
    said = symbols[torch.searchsorted(truth.lengths.cumsum(dim=0), times)]
    return {
        "symbols": nll_loss(heard.symbols, said, reduction="sum") / STEPS_A_FRAME,
        "pitch": mse_loss(heard.pitch, truth.pitch, reduction="sum"),
        "pace": 20 * mse_loss(heard.pace, truth.paces.log().float()[owners], reduction="sum"),
    }


def synthesizer_sums(synthesizer: Synthesizer, lessons: list[Lesson]) -> dict[str, Tensor]:
    manner = synthesizer.voices.weight[[each.voice for each in lessons]]
    return synthesizer.losses(Script([each.symbols for each in lessons], manner), _joined(lessons, synthesizer))
