"""A layer of a self-supervised speech model, as frames of features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from transformers import AutoFeatureExtractor, AutoModel

from espnet_cot.accel.devices import map_clips
from espnet_cot.accel.speedups import for_inference
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.files.pretrained import load_pretrained, load_whole
from espnet_cot.units.espnet_models import load_espnet
from espnet_cot.units.settings import SslSettings

RATE, HOP, WINDOW = 16_000, 320, 400  # of wav2vec2, HuBERT, WavLM and XEUS alike
MODEL_TYPES = ("wav2vec2", "hubert", "wavlm")


class SslFeatures:
    def __init__(self, settings: SslSettings, device: str) -> None:
        self._settings, self._device = settings, device
        if settings.library == "espnet":
            model = load_espnet("ssl", settings.model, ("frontend.", "preencoder.", "encoder."))
            last = len(model.encoder.encoders) - 1
        else:
            model = load_whole(AutoModel, settings.model, dtype=torch.float32)
            if model.config.model_type not in MODEL_TYPES or model.config.inputs_to_logits_ratio != HOP:
                raise UserError(f"units.ssl.model: {settings.model} is none of {', '.join(MODEL_TYPES)} at 50 Hz")
            self._inputs, last = load_pretrained(AutoFeatureExtractor, settings.model), len(model.encoder.layers)
            if settings.layer is not None:
                # One more than is needed, for some models normalise their last layer's output.
                model.encoder.layers = model.encoder.layers[: settings.layer + 1]
        if (settings.layer or 0) > last:
            raise UserError(f"units.ssl.layer is {settings.layer}, but the last of {settings.model} is {last}")
        self._model = for_inference(model.to(device))

    def __call__(self, clips: Sequence[Samples]) -> list[Tensor]:
        """Each [frames, dim], on the CPU."""
        return map_clips(self._features, clips, self._device)

    def _features(self, clip: Samples) -> Tensor:
        clip, layer = np.pad(clip, (0, max(0, WINDOW - len(clip)))), self._settings.layer
        if self._settings.library == "espnet":
            wave = torch.from_numpy(clip)[None].to(self._device)
            final, layers, _ = self._model.inference_encode(wave, torch.tensor([len(clip)], device=self._device))
        else:
            wave = self._inputs(clip, sampling_rate=RATE, return_tensors="pt").input_values.to(self._device)
            output = self._model(wave, output_hidden_states=True)
            final, layers = output.last_hidden_state, output.hidden_states
        return (final if layer is None else layers[layer])[0].cpu()
