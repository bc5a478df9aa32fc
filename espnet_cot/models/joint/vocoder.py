"""From log-mel to audio: a pretrained HiFi-GAN, or Griffin-Lim."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch

from espnet_cot.accel.devices import map_clips
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, quiet_cuts
from espnet_cot.files.pretrained import fetch_model, load_whole
from espnet_cot.files.records import read_json
from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.models.joint.settings import MelSettings, VocoderSettings

LONGEST_BLOCK = 20  # seconds
MARGIN = 32  # frames on either side of a block, which is more than HiFi-GAN sees


class Vocoder:
    def __init__(self, settings: VocoderSettings, mel: MelSettings, device: str) -> None:
        self.sample_rate, self._settings, self._log_mel = mel.rate, settings, LogMel(mel)
        self._device = device if settings.model else "cpu"
        if settings.model:
            from transformers import SpeechT5HifiGan

            require_fit(settings.model, mel)
            self._network = load_whole(SpeechT5HifiGan, settings.model).to(device)

    def decode(self, mels: Sequence[Floats]) -> list[Samples]:
        """A long one goes in blocks, cut in its pauses: whole, it would outgrow the cache and then the memory."""
        hop, bounds = self._log_mel.settings.hop, [self._bounds(mel) for mel in mels]
        blocks = [
            mel[max(start - MARGIN, 0) : stop + MARGIN]
            for mel, spans in zip(mels, bounds, strict=True)
            for start, stop in spans
        ]
        waves = iter(map_clips(self._decode, blocks, self._device))

        def kept(start: int, stop: int, is_last: bool) -> Samples:
            return next(waves)[min(start, MARGIN) * hop :][: None if is_last else (stop - start) * hop]

        return [np.concatenate([kept(*block, block == spans[-1]) for block in spans]) for spans in bounds]

    def _bounds(self, mel: Floats) -> list[tuple[int, int]]:
        most = LONGEST_BLOCK * self.sample_rate // self._log_mel.settings.hop
        cuts = quiet_cuts((10**mel).sum(axis=1), most) if len(mel) > most else []
        return list(itertools.pairwise([0, *cuts, len(mel)]))

    def _decode(self, mel: Floats) -> Samples:
        if self._settings.model and len(mel):
            return self._network(torch.from_numpy(mel).to(self._device)).cpu().numpy()
        return self._log_mel.invert(mel, self._settings.iterations)


def require_fit(name: str, ours: MelSettings) -> None:
    """On another kind of log-mel a vocoder runs without complaint, and makes noise."""
    theirs = _own_settings(name)
    if wrong := [key for key, value in theirs.items() if getattr(ours, key) != value]:
        wanted = ", ".join(f"mel.{key}={theirs[key]:g} (not {getattr(ours, key):g})" for key in wrong)
        raise UserError(f"{name}: needs {wanted}; train with those, or set vocoder.model=null for Griffin-Lim")


def _own_settings(name: str) -> dict[str, float]:
    """What its config leaves unsaid is in its feature extractor's or, if it has none, is SpeechT5's own."""
    from transformers import SpeechT5FeatureExtractor, SpeechT5HifiGanConfig

    folder = fetch_model(name)
    if read_json(folder / "config.json").get("model_type") not in ("hifigan", "speecht5_hifigan"):
        raise UserError(f"{name}: vocoder.model must be a SpeechT5 HiFi-GAN, such as microsoft/speecht5_hifigan")
    config, has_extractor = SpeechT5HifiGanConfig.from_pretrained(folder), any(folder.glob("preprocessor_config.json"))
    extractor = SpeechT5FeatureExtractor.from_pretrained(folder) if has_extractor else SpeechT5FeatureExtractor()
    return {
        "rate": config.sampling_rate,
        "bins": config.model_in_dim,
        "hop": math.prod(config.upsample_rates),
        "window": extractor.sample_size,
        "lowest": extractor.fmin,
        "highest": extractor.fmax,
    }
