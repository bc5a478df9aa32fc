"""Kyutai's Mimi codec: 24 kHz, 12.5 frames a second, one semantic stream and then acoustic ones."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import MimiModel

from espnet_cot.compute import map_clips
from espnet_cot.data.audio import Samples
from espnet_cot.errors import UserError
from espnet_cot.pretrained import load_pretrained
from espnet_cot.units.seanet import TimeMajorSeanet
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Codebooks, half_norms, residual_codes


class Mimi:
    def __init__(self, settings: UnitSettings, device: str) -> None:
        model = load_pretrained(MimiModel, settings.model)
        if TimeMajorSeanet.suits(model.encoder.config) and TimeMajorSeanet.suits(model.decoder.config):
            model.encoder.encoder_seanet = TimeMajorSeanet(model.encoder.encoder_seanet)
            model.decoder.decoder_seanet = TimeMajorSeanet(model.decoder.decoder_seanet)
        self._model, self._device, self._streams = model.to(device), device, settings.streams
        self._quantizers = (
            model.quantizer.semantic_residual_vector_quantizer,
            model.quantizer.acoustic_residual_vector_quantizer,
        )
        layers = [(number, layer) for number, quantizer in enumerate(self._quantizers) for layer in quantizer.layers]
        if settings.streams > len(layers):
            raise UserError(f"units.streams is {settings.streams}, but {settings.model} has only {len(layers)}")
        owners, layers = zip(*layers[: settings.streams], strict=True)
        self._vectors = torch.stack([layer.codebook.embed for layer in layers])
        self._half_norms = half_norms(self._vectors)
        self.codebooks = Codebooks(self._vectors.cpu(), owners)
        self.sample_rate: int = model.config.sampling_rate
        self.frame_rate: float = model.config.frame_rate

    def encode(self, clips: Sequence[Samples]) -> list[Units]:
        return map_clips(self._encode, clips, self._device)

    def decode(self, units: Sequence[Units]) -> list[Samples]:
        return map_clips(self._decode, units, self._device)

    def _encode(self, clip: Samples) -> Units:
        if not len(clip):
            return np.zeros((0, self._streams), np.uint16)
        # Left to itself, Mimi pads a partial last frame layer by layer, and streaming would give other units.
        whole_frames = np.pad(clip, (0, -len(clip) % round(self.sample_rate / self.frame_rate)))
        latents = self._model.encoder(torch.from_numpy(whole_frames).to(self._device)[None, None]).latents
        codes, first = [], 0
        for number, quantizer in enumerate(self._quantizers):
            if count := self.codebooks.quantizers.count(number):
                own = slice(first, first := first + count)
                codes.append(
                    residual_codes(quantizer.input_proj(latents)[0].T, self._vectors[own], self._half_norms[own])
                )
        return torch.cat(codes, dim=1).cpu().numpy().astype(np.uint16)

    def _decode(self, units: Units) -> Samples:
        if not len(units):
            return np.zeros(0, np.float32)
        codes = torch.from_numpy(units.astype(np.int64)).to(self._device).T[None]
        return self._model.decode(codes).audio_values[0, 0].cpu().numpy()
