"""Which examples go into which batch. The order follows from the seed alone, so a resumed run seeks to its place."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

Indexes = npt.NDArray[np.int64]


@dataclass(frozen=True)
class Place:
    epoch: int = 0
    batch: int = 0


class RankSlice(NamedTuple):
    """One of several equal parts: of the ranks, or of a batch's examples."""

    number: int = 0
    parts: int = 1

    def deal(self, batches: int) -> list[tuple[int, "RankSlice"]]:
        """This rank's batches, by number. Where they do not go round, each is cut into shares until they do."""
        shares = self.parts // math.gcd(batches, self.parts)
        return [(n // shares, RankSlice(n % shares, shares)) for n in range(self.number, batches * shares, self.parts)]


def pack(order: Indexes, lengths: Indexes, budget: int) -> list[Indexes]:
    """Cut `order` into runs of at most `budget` rows. An example longer than that is a batch of its own."""
    ends = np.cumsum(lengths[order])
    batches, start = [], 0
    while start < len(order):
        stop = max(start + 1, int(np.searchsorted(ends, (ends[start - 1] if start else 0) + budget, side="right")))
        batches.append(order[start:stop])
        start = stop
    return batches


def located(examples: Indexes, sizes: Iterable[int]) -> list[tuple[int, int]]:
    """Of examples that are numbered through groups of these sizes: each one's group, and its number there."""
    starts = np.cumsum([0, *sizes])
    groups = starts.searchsorted(examples, side="right") - 1
    return list(zip(groups.tolist(), (examples - starts[groups]).tolist(), strict=True))


class Schedule:
    """An endless run of batches over groups of examples, numbered end to end.

    A group's weight is how often each of its examples comes in an epoch; a fraction takes a fresh sample each time.
    For a model that pads, a batch can hold examples that are `alike` in length.
    """

    def __init__(
        self, lengths: Sequence[Indexes], weights: Sequence[float], budget: int, seed: int, *, alike: bool = False
    ) -> None:
        self._lengths, self._budget, self._seed, self._alike = np.concatenate(lengths), budget, seed, alike
        self._groups = [(len(group), weight) for group, weight in zip(lengths, weights, strict=True)]

    def rows(self, examples: Indexes) -> int:
        return int(self._lengths[examples].sum())

    def epoch(self, epoch: int) -> list[Indexes]:
        rng, chosen, first = np.random.default_rng([self._seed, epoch]), [], 0
        for size, weight in self._groups:
            chosen.append(first + np.resize(rng.permutation(size), int(np.ceil(size * weight))))
            first += size
        order = rng.permutation(np.concatenate(chosen))
        if not self._alike:
            return pack(order, self._lengths, self._budget)
        blurred = self._lengths[order] * rng.uniform(0.95, 1.05, len(order))  # so that batches differ between epochs
        batches = pack(order[blurred.argsort()], self._lengths, self._budget)
        return [batches[number] for number in rng.permutation(len(batches))]

    def starting_at(self, place: Place) -> Iterator[tuple[Place, Indexes]]:
        for epoch in itertools.count(place.epoch):
            batches = self.epoch(epoch)
            for batch in range(place.batch if epoch == place.epoch else 0, len(batches)):
                yield Place(epoch, batch), batches[batch]
