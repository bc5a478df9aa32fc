"""Choosing an id from logits, with the random draw passed in so that it belongs to the example and not the batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from espnet_cot.files.fingerprints import seed_from
from espnet_cot.models.speechlm.settings import Sampling


def uniform_draws(owners: Sequence[tuple[object, ...]], shape: tuple[int, ...]) -> Tensor:
    """[owners, *shape], each owner's from a seed of its own."""
    rngs = (np.random.default_rng(seed_from(*owner)) for owner in owners)
    return torch.from_numpy(np.stack([rng.random(shape, np.float32) for rng in rngs]))


def choose(logits: Tensor, sampling: Sampling, draws: Tensor) -> Tensor:
    """logits [n, classes] and uniform draws [n] in [0, 1) -> classes [n]"""
    if sampling.temperature == 0:
        return logits.argmax(dim=1)
    best, classes = logits.topk(min(sampling.top_k or logits.shape[1], logits.shape[1]))
    shares = (best.float() / sampling.temperature).softmax(dim=1)
    if sampling.top_p < 1:
        shares = shares * (shares.cumsum(dim=1) - shares < sampling.top_p)
    bounds = shares.cumsum(dim=1)
    ranks = (bounds < draws[:, None] * bounds[:, -1:]).sum(dim=1, keepdim=True)
    return classes.gather(1, ranks)[:, 0]
