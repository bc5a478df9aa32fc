"""Speech codes as vectors, taken from the codec's own codebooks.

Codes that sound alike have near vectors, so what is learnt of one holds for its neighbours. With a free table per
stream, a small corpus would leave most of the codes unlearnt.
"""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, one_hot

from espnet_cot.units.tokenizer import Codebooks, half_norms, residual_codes


def whitening(centred: Tensor, quantizers: tuple[int, ...], sizes: tuple[int, ...], dim: int) -> Tensor:
    """For each stream, a map onto its quantizer's `dim` main axes that evens them out: [streams, codec dim, dim].

    Half the variance of Mimi's acoustic vectors lies along one axis, which would drown the dozens that hold the words.
    """
    maps = {}
    for quantizer in set(quantizers):
        vectors = centred[torch.tensor(quantizers) == quantizer].flatten(0, 1)
        variances, axes = torch.linalg.eigh(vectors.T @ vectors / sizes[quantizers.index(quantizer)])
        # Adding the mean keeps the faint axes, which are mostly noise, faint.
        maps[quantizer] = (axes / (variances + variances.mean()).sqrt())[:, -dim:]
    return torch.stack([maps[quantizer] for quantizer in quantizers])


class CodeVectors(nn.Module):
    """Looks codes up, and adds up the streams of each group. Code -1 is no code."""

    codec_vectors: Tensor  # [streams, codebook size, codec dim], centred
    maps: Tensor  # [streams, codec dim, dim]
    vectors: Tensor  # [streams, codebook size, dim]
    membership: Tensor  # [groups, streams]

    def __init__(self, sizes: tuple[int, ...], codec_dim: int, dim: int, groups: tuple[int, ...]) -> None:
        super().__init__()
        self.streams, self.size, self.sizes = len(sizes), max(sizes), sizes  # smaller codebooks are padded with zeros
        self.last_group = groups.index(groups[-1])  # its first stream
        self.dim = min(dim, codec_dim)
        self.register_buffer("codec_vectors", torch.zeros(self.streams, self.size, codec_dim))
        self.register_buffer("maps", torch.zeros(self.streams, codec_dim, self.dim))
        self.register_buffer("vectors", torch.zeros(self.streams, self.size, self.dim))
        self.register_buffer("membership", one_hot(torch.tensor(groups)).T.float(), persistent=False)
        self.width = len(self.membership) * self.dim

    def take_from(self, codebooks: Codebooks) -> None:
        for stream, size in enumerate(self.sizes):
            codebook = codebooks.vectors[stream, :size]
            self.codec_vectors[stream, :size] = codebook - codebook.mean(dim=0)
        self.maps = whitening(self.codec_vectors, codebooks.quantizers, self.sizes, self.dim)
        self.vectors = self.codec_vectors @ self.maps

    @property
    def typical_norm(self) -> Tensor:
        """Of one frame's vectors, laid end to end."""
        return (self.vectors.square().sum(dim=(1, 2)) / torch.tensor(self.sizes)).sum().sqrt()

    def forward(self, codes: Tensor) -> Tensor:
        """[..., n] codes of the first n streams -> [..., groups * dim]"""
        streams = torch.arange(codes.shape[-1], device=codes.device)
        weights = self.membership[:, : len(streams)] * (codes >= 0).unsqueeze(-2)
        return (weights @ self._look_up(codes.clamp(min=0), streams)).flatten(-2)

    def remainder(self, codes: Tensor, first: int) -> Tensor:
        """What the streams from `first` on add up to: [n, streams] -> [n, dim]"""
        return self._look_up(codes[:, first:], torch.arange(first, self.streams, device=codes.device)).sum(dim=1)

    def quantize(self, remainder: Tensor, first: int) -> Tensor:
        """The inverse of `remainder`, by the codec's own rule and in its own space: [n, dim] -> [n, streams - first]"""
        axes = self.maps[first]  # its columns are orthogonal
        points = linear(remainder / axes.square().sum(dim=0), axes)
        size = self.sizes[first]
        return residual_codes(points, self.codec_vectors[first:, :size], self._half_norms[first:, :size])

    @cached_property
    def _half_norms(self) -> Tensor:
        return half_norms(self.codec_vectors)

    def _look_up(self, codes: Tensor, streams: Tensor) -> Tensor:
        return embedding(codes + streams * self.size, self.vectors.flatten(0, 1))
