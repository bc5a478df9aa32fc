"""A stream of k-means units, alone or on top of a codec's streams."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, pad

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, resample
from espnet_cot.units.codec import Codec
from espnet_cot.units.settings import SslSettings
from espnet_cot.units.ssl import HOP, RATE, SslFeatures
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Codebooks, Stream, half_norms, residual_codes


def at_frame_rate(features: Tensor, frames: int, frame_rate: float) -> Tensor:
    """SSL features beside a codec's `frames`: cut to the shorter where the rates agree, and else averaged to fit."""
    if frame_rate == RATE / HOP or not frames:
        return features[:frames]
    return adaptive_avg_pool1d(features.T, frames).T


class Stacked:
    def __init__(self, settings: SslSettings, centroids: Tensor, codec: Codec | None, device: str) -> None:
        self._settings, self._centroids, self._codec, self._device = settings, centroids, codec, device
        self.sample_rate, self.frame_rate = (codec.sample_rate, codec.frame_rate) if codec else (RATE, RATE / HOP)
        tables = [centroids, *(codec.codebooks.vectors if codec else ())]
        size, dim = (max(table.shape[axis] for table in tables) for axis in (0, 1))
        self.codebooks = Codebooks(
            torch.stack([pad(table, (0, dim - table.shape[1], 0, size - len(table))) for table in tables]),
            (0, *(quantizer + 1 for quantizer in (codec.codebooks.quantizers if codec else ()))),
            {stream: len(table) for stream, table in enumerate(tables) if len(table) < size},
        )

    def encode(self, clips: Sequence[Samples]) -> list[Units]:
        features = self._features([resample(clip, self.sample_rate, RATE) for clip in clips])
        if features and features[0].shape[1] != self._centroids.shape[1]:
            raise UserError(f"the centroids are not for {self._settings.model}, whose features have another width")
        below = self._codec.encode(clips) if self._codec else [np.zeros((len(each), 0), np.uint16) for each in features]
        centroids, units = self._centroids[None], []
        for clip_features, codes in zip(features, below, strict=True):
            top = residual_codes(at_frame_rate(clip_features, len(codes), self.frame_rate), centroids, self._half_norms)
            units.append(np.hstack([top.numpy().astype(np.uint16), codes[: len(top)]]))
        return units

    def decode(self, units: Sequence[Units]) -> list[Samples]:
        return self._speaker.decode([each[:, 1:] for each in units])

    def stream(self) -> Stream:
        below = self._speaker.stream()
        return lambda units, last: below(units[:, 1:], last)

    @property
    def _speaker(self) -> Codec:
        if self._codec is None:
            raise UserError("k-means units alone cannot be turned into audio; stack them on a codec with units.kind")
        return self._codec

    @cached_property
    def _features(self) -> SslFeatures:
        """Speaking does not need it."""
        return SslFeatures(self._settings, self._device)

    @cached_property
    def _half_norms(self) -> Tensor:
        return half_norms(self._centroids[None])
