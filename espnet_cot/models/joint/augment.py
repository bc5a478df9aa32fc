"""Changes to normalised log-mel, [frames, bins], that stand for other speakers and microphones."""

import numpy as np

from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.settings import AugmentSettings


def stretched(mel: Floats, frames: int) -> Floats:
    """Frames are repeated or left out, for blending them would blur a target."""
    return mel[np.linspace(0, len(mel) - 1, frames).round().astype(int)]


def disturbed(mel: Floats, settings: AugmentSettings, frame_rate: float, rng: np.random.Generator) -> Floats:
    frames, bins = mel.shape
    axis = np.linspace(0, 1, bins)
    # A longer vocal tract moves the middle bins most; a second draw moves the low ones against the high ones.
    bends = rng.uniform(-1, 1, 2) * [1, 0.5] @ np.sin(np.pi * np.outer([1, 2], axis))
    places = np.clip((axis + settings.warp * bends) * (bins - 1), 0, bins - 1)
    warp = np.maximum(1 - np.abs(np.c_[:bins] - places), 0).astype(np.float32)
    colour = settings.colour * (rng.normal(size=4) / [1, 1, 2, 3]) @ np.cos(np.pi * np.outer(range(4), axis))
    mel = mel @ warp + colour.astype(np.float32)
    gaps = rng.poisson(settings.gaps_per_second * frames / frame_rate)
    for view, count, widest in (
        (mel.T, settings.bands, settings.band_bins),
        (mel, gaps, settings.gap_seconds * frame_rate),
    ):
        for start, width in zip(
            rng.integers(len(view), size=count), rng.uniform(0, widest, count).round(), strict=True
        ):
            view[max(start - int(width) // 2, 0) : start + (int(width) + 1) // 2] = 0
    return mel
