"""Paired and unpaired examples, as a task for the training loop."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from espnet_cot.models.joint.batches import Batch, Drawer, Item
from espnet_cot.models.joint.datasets import Example, JointDataset
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.objective import Objective
from espnet_cot.models.joint.settings import TrainSettings
from espnet_cot.training.batching import Indexes, RankSlice, Schedule, located, pack


class Group(NamedTuple):
    frames: Indexes  # of the network, for each example
    weight: float
    item: Callable[[int, np.random.Generator], Item]


class JointTask:
    blocks: Sequence[nn.Module] = ()  # batches pass through them once or twice, so FSDP takes the network whole

    def __init__(
        self,
        bundle: JointBundle,
        train: JointDataset,
        dev: JointDataset,
        settings: TrainSettings,
        aligner: JointBundle | None,
    ) -> None:
        self.losses, self._settings = Objective(bundle, aligner), settings
        self._train = _groups(bundle, train, settings, training=True)
        self._dev = _groups(bundle, dev, settings, training=False)
        lengths, weights = [group.frames for group in self._train], [group.weight for group in self._train]
        budget = round(settings.batch_rows * np.dot([each.sum() for each in lengths], weights) / lengths[0].sum())
        self.schedule = Schedule(lengths, weights, budget, settings.seed, alike=True)
        dev_lengths = np.concatenate([group.frames for group in self._dev])
        self._dev_plan = pack(dev_lengths.argsort(kind="stable"), dev_lengths, settings.batch_rows)

    def train_batch(self, examples: Indexes, rng: np.random.Generator, share: RankSlice) -> Batch:
        return self._batch(self._train, examples, rng, share)

    def dev_batches(self, rank: RankSlice) -> Iterator[Batch]:
        for number, share in rank.deal(len(self._dev_plan)):
            yield self._batch(self._dev, self._dev_plan[number], np.random.default_rng(number), share)

    def _batch(self, groups: list[Group], examples: Indexes, rng: np.random.Generator, share: RankSlice) -> Batch:
        """Each example has its own draws, whichever rank it falls on."""
        places = located(examples, (len(group.frames) for group in groups))
        drawn = list(zip(places, rng.spawn(len(examples)), strict=True))
        items = [groups[owner].item(number, draws) for (owner, number), draws in drawn[share.number :: share.parts]]
        return Batch(items, self._settings)


def _groups(bundle: JointBundle, examples: JointDataset, settings: TrainSettings, *, training: bool) -> list[Group]:
    """Where there is no speech or text alone, the paired utterances lend theirs."""
    drawer, stack = Drawer(bundle, examples, settings, training=training), bundle.model.stack
    paired, speech, text = examples.paired, examples.speech or examples.paired, examples.text or examples.paired

    def frames(group: Sequence[Example]) -> Indexes:
        return np.array([each.frames // stack for each in group])

    groups = [Group(frames(paired), 1.0, lambda number, rng: drawer.paired(paired[number], rng))]
    if "s2s" in settings.tasks:
        weight = settings.shares.s2s * len(paired) / len(speech)
        groups.append(Group(frames(speech), weight, lambda number, rng: drawer.speech_alone(speech[number], rng)))
    if "t2t" in settings.tasks:
        weight = settings.shares.t2t * len(paired) / len(text)
        lengths = np.maximum(examples.expected_frames(text) // stack, 1).astype(np.int64)
        groups.append(Group(lengths, weight, lambda n, rng: drawer.text_alone(text[n], int(lengths[n]), rng)))
    return groups
