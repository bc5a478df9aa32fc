"""Attention over whole sequences, by whichever kernel trains quickest."""

import functools

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

FEWEST_ROWS = 48
# Plain products keep every weight for the backward pass. Up to here, that is less than a layer's other activations.
MOST_ROWS = 1024


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float | None = None) -> Tensor:
    """Tensors are [batch, heads, rows, dim]. `bias` is added to the scores; without one, attention is causal.

    On a CPU the fused kernel's backward pass is five times as slow in bfloat16 as in float32. Plain bfloat16
    products are three times as quick as the float32 kernel.
    """
    fused = functools.partial(scaled_dot_product_attention, is_causal=bias is None, scale=scale, enable_gqa=True)
    if not query.is_cpu:
        return fused(query, key, value, bias)
    with torch.autocast("cpu", enabled=False):
        if value.dtype == torch.bfloat16 and FEWEST_ROWS <= query.shape[2] <= MOST_ROWS:
            return _by_products(query * (scale or query.shape[3] ** -0.5), key, value, bias)
        wide = None if bias is None else bias.float()
        return fused(query.float(), key.float(), value.float(), wide).to(value.dtype)


def _by_products(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """The heads that share keys go as the rows of one head."""
    batch, heads, rows, _ = query.shape
    grouped = batch, key.shape[1], heads // key.shape[1] * rows, -1
    scores = (query.reshape(grouped) @ key.mT).view(batch, heads, rows, rows)
    weights = (scores + (_causal_bias()[:rows, :rows] if bias is None else bias.to(scores.dtype))).softmax(dim=3)
    return (weights.view(grouped) @ value).view(batch, heads, rows, -1)


@functools.cache
def _causal_bias() -> Tensor:
    return torch.ones(MOST_ROWS, MOST_ROWS, dtype=torch.bfloat16).tril().log()
