"""A unit vector for who speaks in a clip, or for how they feel. Silence has none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoFeatureExtractor, AutoModelForAudioClassification, AutoModelForAudioXVector

from espnet_cot.accel.devices import map_clips
from espnet_cot.accel.speedups import for_inference
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import LONGEST_ATTENDED, Samples, resample, speech_pieces
from espnet_cot.files.pretrained import load_pretrained, load_whole
from espnet_cot.scoring.measures import RATE


class Embedder:
    SHORTEST = RATE // 2  # shorter clips are repeated, for the convolutions need this much

    def __init__(self, name: str, model: Any, output: str, device: str) -> None:
        self._features = load_pretrained(AutoFeatureExtractor, name)
        self._model, self._output, self._device = for_inference(model.to(device)), output, device

    def __call__(self, clips: Sequence[Samples]) -> list[list[float] | None]:
        return map_clips(self._embed, clips, self._device)

    def _embed(self, clip: Samples) -> list[float] | None:
        if not (pieces := speech_pieces(clip, RATE, LONGEST_ATTENDED)):
            return None
        vectors = torch.stack([len(piece) / len(clip) * self._vector(piece) for piece in pieces])
        return normalize(vectors.sum(dim=0), dim=0).double().round(decimals=6).tolist()

    def _vector(self, clip: Samples) -> Tensor:
        rate = self._features.sampling_rate
        clip = resample(np.resize(clip, max(len(clip), self.SHORTEST)), RATE, rate)
        inputs = self._features(clip, sampling_rate=rate, return_tensors="pt").to(self._device)
        return self._model(**inputs)[self._output][0]


def speaker_embedder(name: str, device: str) -> Embedder:
    return Embedder(name, load_whole(AutoModelForAudioXVector, name, dtype=torch.float32), "embeddings", device)


def emotion_embedder(name: str, device: str) -> Embedder:
    """What an emotion classifier's last layer would be given."""
    model = load_whole(AutoModelForAudioClassification, name, dtype=torch.float32)
    if not hasattr(model, "classifier"):
        raise UserError(f"{name}: has no `classifier` layer, whose input would be the embedding")
    model.classifier = torch.nn.Identity()
    return Embedder(name, model, "logits", device)
