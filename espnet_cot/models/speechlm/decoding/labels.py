"""Keeping a text to one of a label's values."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class LabelChoice:
    """The values that still fit what each sequence has written. Its state changes in place, as `Generation` asks."""

    def __init__(self, values: list[list[int]], end: int, sequences: int, device: torch.device) -> None:
        """`values` are pieces, and `end` is END's column."""
        ended = [torch.tensor([*pieces, end]) for pieces in values]
        self._pieces = pad_sequence(ended, padding_value=end).to(device)  # [longest + 1, values]
        self._fitting = torch.ones(sequences, len(values), dtype=torch.bool, device=device)
        self._step = torch.zeros(1, dtype=torch.int64, device=device)
        self.longest = max(map(len, values))

    def restricted(self, logits: Tensor) -> Tensor:
        takers = torch.zeros_like(logits).index_add_(1, self._pieces[self._step][0], self._fitting.to(logits.dtype))
        # A value may hold a piece that is otherwise never written, such as that of an unknown character.
        return logits.clamp(min=-1e9).masked_fill(takers == 0, -torch.inf)

    def advance(self, pieces: Tensor) -> None:
        self._fitting &= pieces[:, None] == self._pieces[self._step]
        self._step.add_(1).clamp_(max=self.longest)

    def chosen(self) -> list[int]:
        return self._fitting.int().argmax(dim=1).tolist()
