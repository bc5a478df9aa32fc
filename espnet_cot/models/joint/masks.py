"""The text mask and the two speech masks. A speech mask is true where the log-mel is hidden."""

import numpy as np
import numpy.typing as npt

from espnet_cot.models.joint.alignment import Aligned

Mask = npt.NDArray[np.bool_]

BAND_FRAMES = 8  # of log-mel
BAND_BINS = 8


def mask_characters(text: Aligned, hidden: Mask, mask_symbol: int) -> Aligned:
    """A character is masked with all its repeats."""
    symbols = text.symbols.copy()
    symbols[1::2][hidden] = mask_symbol
    return Aligned(symbols, text.counts)


def span_mask(shape: tuple[int, ...], start_share: float, span: int, rng: np.random.Generator) -> Mask:
    """As in wav2vec2: whole frames, in spans that may overlap. There is at least one."""
    starts = rng.random(shape[0]) < start_share
    starts[rng.integers(shape[0])] |= not starts.any()
    return np.broadcast_to(np.convolve(starts, np.ones(span))[: shape[0], None] > 0, shape).copy()


def band_mask(shape: tuple[int, ...], share: float, rng: np.random.Generator) -> Mask:
    """Bands of time and of frequency that hide about `share`. With the same draws, a lower share only unmasks."""

    def shown(size: int, band: int) -> Mask:
        bands = -(-size // band)
        return np.repeat((rng.permutation(bands) + 0.5) / bands < np.sqrt(1 - share), band)[:size]

    return ~np.outer(shown(shape[0], BAND_FRAMES), shown(shape[1], BAND_BINS))
