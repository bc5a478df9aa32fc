"""Convolutions over sequences that are packed end to end, so that nothing is spent on padding."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu

from espnet_cot.models.talker.settings import StackShape


def owners_of(lengths: list[int], device: torch.device) -> Tensor:
    """The number of each row's sequence."""
    return torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths)).to(device)


class Block(nn.Module):
    """Its convolution is a linear layer on shifted rows, which Muon can train and bfloat16 makes quick."""

    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.mix, self.out = nn.Linear(shape.kernel * shape.width, shape.hidden), nn.Linear(shape.hidden, shape.width)
        self._dropout = shape.dropout

    def forward(self, rows: Tensor, neighbours: dict[int, Tensor]) -> Tensor:
        normed = self.norm(rows)
        if torch.is_autocast_enabled(rows.device.type):
            normed = normed.to(torch.get_autocast_dtype(rows.device.type))  # before it is copied several times
        shifted = torch.cat([normed.roll(shift, 0) * is_own for shift, is_own in neighbours.items()], dim=1)
        return rows + dropout(self.out(gelu(self.mix(shifted))), self._dropout, self.training)


class Stack(nn.Module):
    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.blocks, self.norm = nn.ModuleList(Block(shape) for _ in range(shape.layers)), nn.LayerNorm(shape.width)
        self._shifts = range(-(shape.kernel // 2), (shape.kernel + 1) // 2)

    def forward(self, rows: Tensor, owners: Tensor) -> Tensor:
        """[rows, width] -> [rows, width]. A row sees only those of its own sequence."""
        places, rows = torch.arange(len(rows), device=rows.device), rows.float()
        neighbours = {
            shift: ((owners.roll(shift) == owners) & (places.roll(shift) + shift == places))[:, None]
            for shift in self._shifts
        }
        for block in self.blocks:
            rows = block(rows, neighbours)
        return self.norm(rows)
