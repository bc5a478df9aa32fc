"""A joint model with all that it needs to run, and its self-contained folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import numpy as numpy_tensors
from safetensors.torch import load_model, save_model

from espnet_cot.models.folder import VOICE, WEIGHTS, reading_weights
from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.alphabet import Alphabet
from espnet_cot.models.joint.description import Description
from espnet_cot.models.joint.network import JointNetwork


@dataclass
class JointBundle:
    description: Description
    network: JointNetwork
    voice: Floats | None = None  # the default prompt's log-mel

    @classmethod
    def create(cls, description: Description) -> "JointBundle":
        size = Alphabet(description.characters).size
        return cls(description, JointNetwork(description.network, description.mel.bins, size))

    @classmethod
    def load(cls, folder: Path, device: str) -> "JointBundle":
        bundle = cls.create(Description.read(folder))
        with reading_weights(folder):
            load_model(bundle.network, folder / WEIGHTS)
            bundle.voice = numpy_tensors.load_file(folder / VOICE)["mel"] if (folder / VOICE).is_file() else None
        bundle.network.to(device).eval()
        return bundle

    def save(self, folder: Path) -> None:
        self.description.write(folder)
        save_model(self.network, str(folder / WEIGHTS))
        if self.voice is not None:
            numpy_tensors.save_file({"mel": np.array(self.voice, np.float32)}, folder / VOICE)

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.description.characters)

    def normalised(self, mel: Floats) -> Floats:
        mean, scale = self._statistics
        return (mel - mean) / scale

    def restored(self, normalised: Floats) -> Floats:
        mean, scale = self._statistics
        return normalised * scale + mean

    @cached_property
    def _statistics(self) -> tuple[Floats, Floats]:
        return self.network.mel_mean.cpu().numpy(), self.network.mel_scale.cpu().numpy()
