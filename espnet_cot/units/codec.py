"""What all neural codecs share: clips of whole frames, each alone, and residual streams."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from espnet_cot.accel.devices import map_clips
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Codebooks, Stream


class Codec(ABC):
    SHORTEST = 1  # frames; its convolutions need as many, so fewer are padded and the padding cut off again

    def __init__(self, settings: UnitSettings, device: str, sample_rate: int, hop: int, streams: int) -> None:
        if settings.streams > streams:
            raise UserError(f"units.streams is {settings.streams}, but {settings.model} has only {streams}")
        self._device, self._hop, self._streams = device, hop, settings.streams
        self.sample_rate, self.frame_rate = sample_rate, sample_rate / hop
        self.codebooks: Codebooks

    def encode(self, clips: Sequence[Samples]) -> list[Units]:
        return map_clips(self._encode, clips, self._device)

    def decode(self, units: Sequence[Units]) -> list[Samples]:
        return map_clips(self._decode, units, self._device)

    def stream(self) -> Stream:
        """A codec that looks ahead, or whose state cannot be carried over, must wait for the last frame."""
        held: list[Units] = []

        def take(units: Units, last: bool) -> Samples:
            held.append(units)
            return self.decode([np.concatenate(held) if last else units[:0]])[0]

        return take

    @abstractmethod
    def _codes(self, wave: Tensor) -> Tensor:
        """[1, 1, samples] -> [frames, streams or more]"""

    @abstractmethod
    def _wave(self, codes: Tensor) -> Tensor:
        """[1, streams, frames] -> the samples, in any shape"""

    def _encode(self, clip: Samples) -> Units:
        if not (frames := -(-len(clip) // self._hop)):
            return np.zeros((0, self._streams), np.uint16)
        # Left to itself, a codec pads a partial last frame layer by layer, and streaming would give other units.
        whole_frames = np.pad(clip, (0, max(frames, self.SHORTEST) * self._hop - len(clip)))
        codes = self._codes(torch.from_numpy(whole_frames).to(self._device)[None, None])
        return codes[:frames, : self._streams].cpu().numpy().astype(np.uint16)

    def _decode(self, units: Units) -> Samples:
        if not len(units):
            return np.zeros(0, np.float32)
        padded = np.pad(units.astype(np.int64), ((0, max(0, self.SHORTEST - len(units))), (0, 0)), "edge")
        wave = self._wave(torch.from_numpy(padded).to(self._device).T[None])
        return wave.flatten()[: len(units) * self._hop].cpu().numpy()
