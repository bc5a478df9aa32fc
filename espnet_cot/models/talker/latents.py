"""The space that the talker speaks in: Mimi's semantic vector, and the sum of its acoustic ones, both whitened."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from espnet_cot.units.tokenizer import half_norms, residual_codes

CODEC_DIM = 256
AXES = (96, 192)  # that are kept of each
WIDTH = sum(AXES)


def codec_points(codes: Tensor, vectors: Tensor) -> Tensor:
    """Codes [frames, streams] and the codec's vectors [streams, size, dim] -> [frames, 2 * dim]"""
    table, places = vectors.flatten(0, 1), codes + vectors.shape[1] * torch.arange(codes.shape[1], device=codes.device)
    return torch.cat([table[places[:, 0]], embedding_bag(places[:, 1:], table, mode="sum")], dim=1)


class Latents(nn.Module):
    mean: Tensor
    axes: Tensor  # orthogonal columns

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2 * CODEC_DIM))
        self.register_buffer("axes", torch.eye(2 * CODEC_DIM, WIDTH))

    def fit(self, points: Tensor) -> None:
        self.mean, maps = points.mean(dim=0), []
        for centred, kept in zip((points - self.mean).chunk(2, dim=1), AXES, strict=True):
            variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
            # Adding the mean keeps the faint axes, which are mostly noise, faint.
            maps.append((axes / (variances + variances.mean()).sqrt())[:, -kept:])
        self.axes = torch.block_diag(*maps)

    def forward(self, codes: Tensor, vectors: Tensor) -> Tensor:
        """[frames, streams] -> [frames, WIDTH]"""
        return ((codec_points(codes, vectors) - self.mean) @ self.axes).float()

    def quantize(self, latents: Tensor, vectors: Tensor) -> Tensor:
        """The inverse, by the codec's own rule."""
        semantic, acoustic = (latents / self.axes.square().sum(dim=0) @ self.axes.T + self.mean).chunk(2, dim=1)
        parts = zip((semantic, acoustic), vectors.split([1, len(vectors) - 1]), strict=True)
        return torch.cat([residual_codes(points, vectors, half_norms(vectors)) for points, vectors in parts], dim=1)
