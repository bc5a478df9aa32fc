"""The codecs that transformers has: Mimi, EnCodec and DAC."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel

from espnet_cot.accel.seanet import Carried, TimeMajorSeanet
from espnet_cot.accel.speedups import for_inference
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.files.pretrained import load_pretrained
from espnet_cot.units.codec import Codec
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Codebooks, Stream, half_norms, residual_codes


def _load(settings: UnitSettings, device: str) -> Any:
    if (found := load_pretrained(AutoConfig, settings.model).model_type) != settings.kind:
        raise UserError(f"units.kind is {settings.kind}, but units.model names {settings.model}, which is {found}")
    return load_pretrained(AutoModel, settings.model, dtype=torch.float32).requires_grad_(False).to(device)


class Mimi(Codec):
    """24 kHz, 12.5 frames a second, one semantic stream and then acoustic ones."""

    def __init__(self, settings: UnitSettings, device: str) -> None:
        self._model = model = _load(settings, device)
        self._ready, self._lock = set[str](), threading.Lock()
        self._quantizers = (
            model.quantizer.semantic_residual_vector_quantizer,
            model.quantizer.acoustic_residual_vector_quantizer,
        )
        layers = [(number, layer) for number, quantizer in enumerate(self._quantizers) for layer in quantizer.layers]
        rate = model.config.sampling_rate
        super().__init__(settings, device, rate, round(rate / model.config.frame_rate), len(layers))
        owners, layers = zip(*layers[: settings.streams], strict=True)
        self._vectors = torch.stack([layer.codebook.embed for layer in layers])
        self._half_norms = half_norms(self._vectors)
        self.codebooks = Codebooks(self._vectors.cpu(), owners)

    def encode(self, clips: Sequence[Samples]) -> list[Units]:
        self._speed_up("encoder", self._hop)
        return super().encode(clips)

    def decode(self, units: Sequence[Units]) -> list[Samples]:
        self._speed_up("decoder", self._model.decoder.config.latent_stride)
        return super().decode(units)

    def stream(self) -> Stream:
        """Only our own convolutions carry their state over."""
        self.decode([])
        can_carry = isinstance(self._model.decoder.decoder_seanet, TimeMajorSeanet)
        return _MimiStream(self._model, self._device) if can_carry else super().stream()

    def _speed_up(self, half: str, rows_a_frame: int) -> None:
        """Each half only when it is first used, for this copies its weights."""
        with self._lock:
            if half not in self._ready:
                for_inference(getattr(self._model, half), stepwise=True, seanet=(f"{half}_seanet", rows_a_frame))
                self._ready.add(half)

    def _codes(self, wave: Tensor) -> Tensor:
        latents, codes, first = self._model.encoder(wave).latents, [], 0
        for number, quantizer in enumerate(self._quantizers):
            if count := self.codebooks.quantizers.count(number):
                span = slice(first, first := first + count)
                codes.append(
                    residual_codes(quantizer.input_proj(latents)[0].T, self._vectors[span], self._half_norms[span])
                )
        return torch.cat(codes, dim=1)

    def _wave(self, codes: Tensor) -> Tensor:
        return self._model.decode(codes).audio_values


class _MimiStream:
    """It carries the last latent for the upsampler, the transformer's cache, and each convolution's last input."""

    def __init__(self, model: Any, device: str) -> None:
        self._model, self._device = model, device
        self._latent = torch.zeros(1, model.decoder.config.hidden_size, 1, device=device)
        self._cache = None
        self._carried: Carried = {}

    @torch.inference_mode()
    def __call__(self, units: Units, last: bool) -> Samples:
        if not len(units):
            return np.zeros(0, np.float32)
        decoder, codes = self._model.decoder, torch.from_numpy(units.astype(np.int64)).to(self._device).T[None]
        latents = torch.cat([self._latent, self._model.quantizer.decode(codes)], dim=2)
        self._latent, states = latents[..., -1:], decoder.upsample(latents)[..., decoder.config.latent_stride :]
        output = decoder.decoder_transformer(states.transpose(1, 2), cache=self._cache, use_cache=True)
        self._cache = output.cache
        return decoder.decoder_seanet.layers(output.last_hidden_state[0], self._carried).flatten().cpu().numpy()


class Encodec(Codec):
    def __init__(self, settings: UnitSettings, device: str) -> None:
        self._model = model = _load(settings, device)
        config, layers = model.config, model.quantizer.layers
        if config.normalize or config.chunk_length_s or config.audio_channels != 1:
            raise UserError(f"{settings.model}: its codes do not stand alone; use a mono model such as encodec_24khz")
        super().__init__(settings, device, config.sampling_rate, math.prod(config.upsampling_ratios), len(layers))
        self.codebooks = Codebooks.of_one_quantizer([layer.codebook.embed for layer in layers[: settings.streams]])

    def _codes(self, wave: Tensor) -> Tensor:
        bandwidth = self._streams * self._model.bits_per_codebook * math.ceil(self.frame_rate) / 1000
        enough = min(each for each in self._model.config.target_bandwidths if each >= bandwidth)
        return self._model.encode(wave, bandwidth=enough).audio_codes[0, 0].T

    def _wave(self, codes: Tensor) -> Tensor:
        return self._model.decode(codes[None], [None]).audio_values


class Dac(Codec):
    def __init__(self, settings: UnitSettings, device: str) -> None:
        self._model = model = _load(settings, device)
        config, layers = model.config, model.quantizer.quantizers
        super().__init__(settings, device, config.sampling_rate, math.prod(config.downsampling_ratios), len(layers))
        # Its codebooks are narrow, and add up only after each one's projection. On the CPU, for the hash's sake.
        self.codebooks = Codebooks.of_one_quantizer(
            [
                (layer.codebook.weight.cpu().double() @ layer.out_proj.weight[..., 0].T.cpu().double()).float()
                for layer in layers[: settings.streams]
            ]
        )

    def _codes(self, wave: Tensor) -> Tensor:
        return self._model.encode(wave, n_quantizers=self._streams).audio_codes[0].T

    def _wave(self, codes: Tensor) -> Tensor:
        return self._model.decode(audio_codes=codes).audio_values
