"""A joint model with all that it needs to run, and its self-contained folder."""

from functools import cached_property
from pathlib import Path
from typing import Self

from espnet_cot.models.bundle import BaseBundle
from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.alphabet import Alphabet
from espnet_cot.models.joint.description import JointDescription
from espnet_cot.models.joint.network import JointNetwork


class JointBundle(BaseBundle[JointDescription, JointNetwork]):
    voice_tensor = "mel"

    @classmethod
    def create(cls, description: JointDescription) -> Self:
        size = Alphabet(description.characters).size
        return cls(description, JointNetwork(description.network, description.mel.bins, size))

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        return cls.create(JointDescription.read(folder))._with_weights(folder, device)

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
        return self.model.mel_mean.cpu().numpy(), self.model.mel_scale.cpu().numpy()
