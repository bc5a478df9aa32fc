"""Who attends to whom: examples packed into one row for training, or a batch over a cache for decoding.

The backbone calls these through transformers' attention interface, so no mask or cache of its own is involved.
"""

from itertools import accumulate
from typing import Any, Protocol, cast

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from espnet_cot.compute import attend

IMPLEMENTATION = "espnet_cot"


class Attention(Protocol):
    positions: Tensor  # [batch, rows]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        """Tensors are [batch, heads, rows, dim]. `window` is how far back a sliding layer sees."""


def _visible(positions: Tensor, keys: int, window: int | None) -> Tensor:
    """[batch, rows] -> [batch, 1, rows, keys]"""
    distance = positions[:, None, :, None] - torch.arange(keys, device=positions.device)
    return distance >= 0 if window is None else (distance >= 0) & (distance < window)


def _suits_flash_attention(query: Tensor) -> bool:
    fits = query.is_cuda and query.dtype == torch.bfloat16 and query.shape[3] % 8 == 0 and query.shape[3] <= 256
    return fits and torch.cuda.get_device_capability(query.device) >= (8, 0)


class Packed:
    """Each example attends to itself alone, at the cost of its own length squared and not the batch's."""

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        self.lengths = lengths
        self.positions = torch.cat([torch.arange(length) for length in lengths])[None].to(device)
        self._bounds = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device=device)

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        if _suits_flash_attention(query):  # one kernel for the whole batch
            from torch.nn.attention.varlen import varlen_attn

            q, k, v = (tensor[0].transpose(0, 1).contiguous() for tensor in (query, key, value))
            options = {"scale": scale, "window_size": ((window or 0) - 1, 0), "enable_gqa": q.shape != k.shape}
            longest, attend_packed = max(self.lengths), cast(Any, varlen_attn)
            return attend_packed(q, k, v, self._bounds, self._bounds, longest, longest, **options).transpose(0, 1)[None]
        outputs = []
        for q, k, v in zip(*(tensor.split(self.lengths, dim=2) for tensor in (query, key, value)), strict=True):
            rows = q.shape[2]
            mask = (
                _visible(torch.arange(rows, device=q.device)[None], rows, window) if window and rows > window else None
            )
            output = attend(q, k, v, attn_mask=mask, is_causal=mask is None, scale=scale, enable_gqa=True)
            outputs.append(output.transpose(1, 2))
        return torch.cat(outputs, dim=1).transpose(1, 2)


class Cache:
    """Keys and values by position. Every sequence writes where it stands, so rewinding one is just writing earlier."""

    GROWTH = 64  # rows

    def __init__(self) -> None:
        self._layers: dict[int, Tensor] = {}  # [2, batch, heads, capacity, dim]
        self._used = 0
        self.positions = torch.zeros(0, 0)

    def seek(self, positions: Tensor, reach: int) -> None:
        """Place the next rows. The host gives `reach`, which is past all positions, so that nobody waits for them."""
        self.positions, self._used = positions, reach
        self._masks: dict[int | None, Tensor] = {}

    def shrink_to(self, rows: int) -> None:
        for layer, stored in self._layers.items():
            self._layers[layer] = stored[:, :, :, :rows].clone()

    def select(self, sequences: list[int]) -> None:
        """Keep these sequences, repeating those named more than once."""
        for layer, stored in self._layers.items():
            self._layers[layer] = stored[:, sequences]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        new = torch.stack([key, value])
        stored = self._layers.get(layer, new[:, :, :, :0])
        if stored.shape[3] < self._used:
            stored = self._layers[layer] = pad(stored, (0, 0, 0, self._used + self.GROWTH - stored.shape[3]))
        stored.scatter_(3, self.positions[None, :, None, :, None].expand_as(new), new)
        if window not in self._masks:
            self._masks[window] = _visible(self.positions, self._used, window).to(query.dtype).log()
        keys, values = stored[:, :, :, : self._used]
        if query.shape[2] > 1:
            return scaled_dot_product_attention(query, keys, values, self._masks[window], scale=scale, enable_gqa=True)
        # The heads that share keys go as the rows of one head, so that the cache is read once.
        grouped = query.reshape(*keys.shape[:2], -1, query.shape[3])
        return scaled_dot_product_attention(grouped, keys, values, self._masks[window], scale=scale).reshape_as(query)


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, *, attention: Attention, **options: Any
) -> tuple[Tensor, None]:
    key, query = key.to(value.dtype), query.to(value.dtype)  # under autocast, rotary embedding widens these two
    output = attention(module.layer_idx, query, key, value, options["scaling"], options.get("sliding_window"))
    return output.transpose(1, 2), None


AttentionInterface.register(IMPLEMENTATION, _attend)
