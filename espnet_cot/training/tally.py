"""What a model reports to the loop: sums, which add up across batches where means would not."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Tally(NamedTuple):
    loss: Tensor
    weight: Tensor  # of the targets
    correct: Tensor
    choices: Tensor  # the weight of the targets that can be right or wrong


class Totals:
    """Running tallies by name, kept on the device until they are read."""

    def __init__(self, over_ranks: Callable[[Tensor], Tensor]) -> None:
        self._sums: dict[str, Tensor] = {}
        self._over_ranks = over_ranks

    def add(self, tallies: dict[str, Tensor]) -> None:
        """Each a Tally, stacked. Every rank must give the same names."""
        for name, tally in tallies.items():
            for prefix in ("", f"{name}/"):
                self._sums[prefix] = tally + self._sums.get(prefix, 0)

    def means(self) -> dict[str, float]:
        """`loss` and `accuracy` over everything, and `NAME/loss` and `NAME/accuracy` for each name."""
        means: dict[str, float] = {}
        sums = self._over_ranks(torch.stack(list(self._sums.values()))).tolist()
        for prefix, (loss, weight, correct, choices) in zip(self._sums, sums, strict=True):
            if weight:
                means |= {f"{prefix}loss": loss / weight} | (
                    {f"{prefix}accuracy": correct / choices} if choices else {}
                )
        return means
