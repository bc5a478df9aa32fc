"""What the rest of the toolkit knows of a speech tokenizer."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

from espnet_cot.accel.speedups import linear
from espnet_cot.data.audio import Samples
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings
from espnet_cot.units.store import Units


@dataclass(frozen=True)
class Codebooks:
    vectors: torch.Tensor  # [streams, codebook size, dim]
    quantizers: tuple[int, ...]  # per stream; the vectors of one residual quantizer's streams add up
    smaller: dict[int, int] = field(default_factory=dict)  # the sizes of streams whose vectors are padded with zeros

    @classmethod
    def of_one_quantizer(cls, tables: Sequence[torch.Tensor]) -> "Codebooks":
        return cls(torch.stack(list(tables)).cpu(), (0,) * len(tables))


def half_norms(vectors: torch.Tensor) -> torch.Tensor:
    return vectors.square().sum(dim=-1) / 2


def residual_codes(points: torch.Tensor, vectors: torch.Tensor, half_norms: torch.Tensor) -> torch.Tensor:
    """Each stream takes the code nearest to what the earlier ones left: [n, dim] -> [n, streams]"""
    codes = []
    for codebook, offsets in zip(vectors, -half_norms, strict=True):
        codes.append(linear(points, codebook, offsets).argmax(dim=1))
        points = points - codebook[codes[-1]]
    return torch.stack(codes, dim=1)


# The next frames of one utterance, and whether they are its last -> the audio that can be had so far.
Stream = Callable[[Units, bool], Samples]


class SpeechTokenizer(Protocol):
    sample_rate: int
    frame_rate: float
    codebooks: Codebooks

    def encode(self, clips: Sequence[Samples]) -> list[Units]:
        """A clip's units do not depend on the other clips."""

    def decode(self, units: Sequence[Units]) -> list[Samples]: ...

    def stream(self) -> Stream:
        """Its chunks, end to end, are what `decode` gives for the whole."""


def identify(tokenizer: SpeechTokenizer, settings: UnitSettings) -> TokenizerIdentity:
    codebooks = hashlib.sha256(tokenizer.codebooks.vectors.numpy().tobytes()).hexdigest()[:16]
    size = tokenizer.codebooks.vectors.shape[1]
    return TokenizerIdentity(
        settings=settings.once_fitted,
        codebooks=codebooks,
        frame_rate=tokenizer.frame_rate,
        codebook_size=size,
        smaller_codebooks={str(stream): size for stream, size in tokenizer.codebooks.smaller.items()},
    )
