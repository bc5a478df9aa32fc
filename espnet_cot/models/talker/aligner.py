"""Hears timing and pitch in units. So the talker can learn a voice from any corpus, with no other aligner."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from espnet_cot.models.talker.latents import WIDTH
from espnet_cot.models.talker.layers import Stack
from espnet_cot.models.talker.settings import STEPS_A_FRAME, StackShape
from espnet_cot.text.phonemes import SYMBOLS

PROSODY = 4


class Heard(NamedTuple):
    states: Tensor  # [frames, width]
    symbols: Tensor  # [steps, symbols], log probabilities
    pitch: Tensor  # [frames, STEPS_A_FRAME]
    pace: Tensor  # [frames], its log

    @property
    def prosody(self) -> Tensor:
        """[frames, PROSODY]: pace and pitch, and how much the sound and the pitch move within the frame."""
        sounds = self.symbols.exp().unflatten(0, (-1, STEPS_A_FRAME))
        moves = sounds.diff(dim=1).abs().sum(dim=(1, 2)), self.pitch.diff(dim=1).abs().sum(dim=1)
        return torch.stack([self.pace, self.pitch.mean(dim=1), *moves], dim=1)


class Aligner(nn.Module):
    INPUT_DROPOUT = 0.2  # it meets far more voices than it was taught by

    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.into, self.stack = nn.Linear(WIDTH, shape.width), Stack(shape)
        self._sizes = [STEPS_A_FRAME * len(SYMBOLS), STEPS_A_FRAME, 1]
        self.head = nn.Linear(shape.width, sum(self._sizes))

    def forward(self, latents: Tensor, owners: Tensor) -> Heard:
        states = self.stack(self.into(dropout(latents, self.INPUT_DROPOUT, self.training)), owners)
        symbols, pitch, pace = self.head(states).float().split(self._sizes, dim=1)
        return Heard(states, symbols.reshape(-1, len(SYMBOLS)).log_softmax(dim=1), pitch, pace[:, 0])


def best_lengths(scores: npt.NDArray[np.float32]) -> Tensor:
    """The steps of each symbol on the best path that takes all in order. `scores` is [steps, symbols], and as tall."""
    steps, symbols = scores.shape
    totals, entered = np.full(symbols + 1, -np.inf), np.zeros(scores.shape, bool)
    totals[1] = scores[0, 0]
    for step in range(1, steps):
        entered[step] = totals[:-1] > totals[1:]
        totals[1:] = np.maximum(totals[:-1], totals[1:]) + scores[step]
    lengths, symbol = np.zeros(symbols), symbols - 1
    for step in reversed(range(steps)):
        lengths[symbol] += 1
        symbol -= int(entered[step, symbol])
    return torch.from_numpy(lengths)
