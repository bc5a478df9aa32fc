"""Attention over an encoder's frames on a CPU, where torch's fused kernel is half as fast as oneDNN."""

import itertools
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from espnet_cot.accel import onednn

IMPLEMENTATION = "espnet_cot_frames"
BLOCK = 250  # queries, whose scores stay in the core's cache


def _attend(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any) -> Any:
    """Tensors are [batch, heads, frames, dim]."""
    if mask is not None or module.is_causal or not (onednn.IS_WIDE and query.is_cpu):
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    query = query * options["scaling"]
    if query.shape[2] < BLOCK:  # a decoder's, or a short clip's
        return ((query @ key.mT).softmax(dim=3) @ value).transpose(1, 2), None
    mixed = torch.empty_like(query)
    for row, head in itertools.product(*map(range, query.shape[:2])):
        keys, values = key[row, head].contiguous(), value[row, head].T.contiguous()
        for block, out in zip(query[row, head].contiguous().split(BLOCK), mixed[row, head].split(BLOCK), strict=True):
            out.copy_(onednn.linear(onednn.linear(block, keys).softmax(dim=1), values))
    return mixed.transpose(1, 2), None


AttentionInterface.register(IMPLEMENTATION, _attend)
AttentionMaskInterface.register(IMPLEMENTATION, sdpa_mask)
