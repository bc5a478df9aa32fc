"""Log-mel from audio, and audio from log-mel by Griffin-Lim."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from espnet_cot.data.audio import Samples
from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.settings import MelSettings

FLOOR = 1e-5  # about the noise of 16 bits
MOMENTUM = 0.99  # Perraudin et al., 2013


class LogMel:
    def __init__(self, settings: MelSettings) -> None:
        from transformers.audio_utils import mel_filter_bank

        self.settings, self._window = settings, torch.hann_window(settings.window)
        shape = settings.window // 2 + 1, settings.bins, settings.lowest, settings.highest, settings.rate
        self._filters = torch.from_numpy(mel_filter_bank(*shape, norm="slaney", mel_scale="slaney")).float()

    def __call__(self, samples: Samples) -> Floats:
        """[frames, bins]"""
        audio = torch.from_numpy(np.pad(samples, (0, max(self.settings.window - len(samples), 0))))
        return (self._spectrum(audio).abs().T @ self._filters).clamp(min=FLOOR).log10().numpy()

    def invert(self, mel: Floats, iterations: int) -> Samples:
        shortest = self.settings.window // self.settings.hop + 1
        energies = np.pad(10**mel, ((0, max(shortest - len(mel), 0)), (0, 0)))
        magnitudes = (torch.from_numpy(energies) @ self._inverse_filters).clamp(min=0).T
        angles = 2 * torch.pi * torch.rand(magnitudes.shape, generator=torch.Generator().manual_seed(0))
        spectrum, earlier = torch.polar(magnitudes, angles), torch.zeros(())
        for _ in range(iterations):
            rebuilt = self._spectrum(self._audio(spectrum))
            spectrum, earlier = magnitudes * (rebuilt - MOMENTUM / (1 + MOMENTUM) * earlier).sgn(), rebuilt
        return self._audio(spectrum).numpy()

    @cached_property
    def _inverse_filters(self) -> Tensor:
        return torch.linalg.pinv(self._filters, rtol=1e-3)

    def _spectrum(self, audio: Tensor) -> Tensor:
        return torch.stft(audio, self.settings.window, self.settings.hop, window=self._window, return_complex=True)

    def _audio(self, spectrum: Tensor) -> Tensor:
        return torch.istft(spectrum, self.settings.window, self.settings.hop, window=self._window)
