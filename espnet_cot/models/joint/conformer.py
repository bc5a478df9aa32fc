"""A Conformer whose output for a sequence does not depend on what it is batched with.

transformers' Conformer blocks normalise over the batch, which here mixes six tasks, or else convolve causally.
"""

import torch
from torch import Tensor, nn

from espnet_cot.accel.attention import attend
from espnet_cot.models.joint.settings import NetworkSettings


class Conformer(nn.Module):
    def __init__(self, layers: int, width: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.blocks, self._heads = nn.ModuleList(Block(width, settings) for _ in range(layers)), settings.heads

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        """[rows, frames, width], and [rows, frames], which is false for padding."""
        # Attention falls with distance (ALiBi), which holds for lengths that training never saw.
        places = torch.arange(real.shape[1], device=real.device)
        slopes = 2 ** torch.linspace(-1, -7, self._heads, device=real.device)
        bias = -slopes[:, None, None] * (places[:, None] - places).abs()
        bias = torch.where(real[:, None, None, :], bias, -torch.inf)  # [rows, heads, frames, frames]
        for block in self.blocks:
            states = block(states, real[..., None], bias)
        return states


class Block(nn.Module):
    def __init__(self, width: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.first, self.second = (_feed_forward(width, settings.expansion * width) for _ in range(2))
        self.attention, self.convolution = Attention(width, settings.heads), Convolution(width, settings.kernel)
        self.dropout, self.norm = Dropout(settings.dropout), nn.LayerNorm(width)

    def forward(self, states: Tensor, real: Tensor, bias: Tensor) -> Tensor:
        states = states.add(self.dropout(self.first(states)), alpha=0.5)
        states = states + self.dropout(self.attention(states, bias))
        states = states + self.dropout(self.convolution(states, real))
        return self.norm(states.add(self.dropout(self.second(states)), alpha=0.5))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm, self._heads = nn.LayerNorm(width), heads
        self.project, self.out = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.project(self.norm(states)).unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out(attend(query, key, value, bias).transpose(1, 2).flatten(2))


class Convolution(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width, bias=False), nn.GLU())
        # In two dimensions, because only there can the channels stay last.
        self.depthwise = nn.Conv2d(width, width, (1, kernel), padding=(0, kernel // 2), groups=width, bias=False)
        self.out = nn.Sequential(nn.LayerNorm(width), nn.SiLU(), nn.Linear(width, width, bias=False))

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        gated = torch.where(real, self.gate(states), 0)[:, None].permute(0, 3, 1, 2)
        with torch.autocast("cpu", enabled=False):  # in bfloat16, oneDNN never returns for some shapes
            mixed = self.depthwise(gated.float() if gated.is_cpu else gated)
        return self.out(mixed.permute(0, 2, 3, 1).squeeze(1))


class Dropout(nn.Dropout):
    """On a CPU torch spends a tenth of a step on drawing. Here one draw serves eight values, to the nearest 1/256."""

    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and states.is_cpu and self.p):
            return super().forward(states)
        draws = torch.empty(-(-states.numel() // 8), dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
        dropped = min(round(256 * self.p), 255)
        kept = draws[: states.numel()].view(states.shape) >= dropped
        return states * kept.to(states.dtype).mul_(256 / (256 - dropped))


def _feed_forward(width: int, inner: int) -> nn.Module:
    layers = nn.Linear(width, inner, bias=False), nn.SiLU(), nn.Linear(inner, width, bias=False)
    return nn.Sequential(nn.LayerNorm(width), *layers)
