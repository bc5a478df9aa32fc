"""Fitting centroids to SSL features."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import numpy.typing as npt
from sklearn.cluster import MiniBatchKMeans

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.units.settings import SslSettings
from espnet_cot.units.ssl import RATE, SslFeatures
from espnet_cot.units.stacked import at_frame_rate


def fit_centroids(
    batches: Iterable[Sequence[Samples]], settings: SslSettings, frame_rate: float, device: str
) -> npt.NDArray[np.float32]:
    """On the first `fit_frames` frames of the clips, so memory does not depend on the corpus. -> [clusters, dim]"""
    features, sample, filled = SslFeatures(settings, device), None, 0
    pairs = (pair for clips in batches for pair in zip(clips, features(clips), strict=True))
    for clip, states in pairs:
        frames = at_frame_rate(states, math.ceil(len(clip) / RATE * frame_rate), frame_rate)[
            : settings.fit_frames - filled
        ]
        if sample is None:
            sample = np.empty((settings.fit_frames, frames.shape[1]), np.float32)  # no page is used until it is filled
        sample[filled : filled + len(frames)] = frames.numpy()
        filled += len(frames)
        if filled == settings.fit_frames:
            break
    if sample is None or filled < settings.clusters:
        raise UserError(f"units.ssl.clusters is {settings.clusters}, but there are only {filled} frames to fit them on")
    kmeans = MiniBatchKMeans(settings.clusters, batch_size=10_000, n_init=1, compute_labels=False, random_state=0)
    return kmeans.fit(sample[:filled]).cluster_centers_
