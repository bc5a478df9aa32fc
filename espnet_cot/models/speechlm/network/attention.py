"""Who attends to whom: examples packed into one row for training or, in `cache`, a batch that is being decoded.

The backbone calls these through transformers' attention interface, so no mask or cache of its own is involved.
"""

from itertools import accumulate
from typing import Any, Protocol, cast

import torch
from torch import Tensor
from transformers import AttentionInterface

from espnet_cot.accel.attention import attend

IMPLEMENTATION = "espnet_cot"


class Attention(Protocol):
    positions: Tensor  # [batch, rows]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        """Tensors are [batch, heads, rows, dim]. `window` is how far back a sliding layer sees."""


def causal_mask(positions: Tensor, keys: int, window: int | None) -> Tensor:
    """To be added to the scores: [batch, rows] -> [batch, 1, rows, keys]"""
    distance = positions[:, None, :, None] - torch.arange(keys, device=positions.device)
    return (distance >= 0 if window is None else (distance >= 0) & (distance < window)).float().log()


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
            mask = None
            if window and rows > window:
                mask = causal_mask(torch.arange(rows, device=q.device)[None], rows, window).to(q.dtype)
            outputs.append(attend(q, k, v, mask, scale).transpose(1, 2))
        return torch.cat(outputs, dim=1).transpose(1, 2)


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _: None, *, attention: Attention, **options: Any
) -> tuple[Tensor, None]:
    key, query = key.to(value.dtype), query.to(value.dtype)  # under autocast, rotary embedding widens these two
    output = attention(module.layer_idx, query, key, value, options["scaling"], options.get("sliding_window"))
    return output.transpose(1, 2), None


AttentionInterface.register(IMPLEMENTATION, torch.compiler.disable(_attend))  # or the lengths would be compiled in
