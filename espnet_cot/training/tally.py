"""What a model reports to the loop: sums, which add up across batches where means would not."""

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

    def __init__(self) -> None:
        self._sums: dict[str, Tensor] = {}

    def add(self, tallies: dict[str, Tally]) -> None:
        for name, tally in tallies.items():
            for prefix in ("", f"{name}/"):
                self._sums[prefix] = torch.stack(tally).detach() + self._sums.get(prefix, 0)

    def means(self) -> dict[str, float]:
        """`loss` and `accuracy` over everything, and `NAME/loss` and `NAME/accuracy` for each name."""
        means: dict[str, float] = {}
        for prefix, sums in self._sums.items():
            loss, weight, correct, choices = sums.tolist()
            if weight:
                means |= {f"{prefix}loss": loss / weight, f"{prefix}accuracy": correct / choices if choices else 0.0}
        return means
