"""What every family of models gives the trainer and its folder: a description, a network and a default voice."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy.typing as npt
from safetensors import numpy as numpy_tensors
from safetensors.torch import load_model, save_model
from torch import nn

from espnet_cot.models.folder import VOICE, WEIGHTS, BaseDescription, reading_weights

AnyDescription = TypeVar("AnyDescription", bound=BaseDescription)
AnyModel = TypeVar("AnyModel", bound=nn.Module)


@dataclass
class BaseBundle(ABC, Generic[AnyDescription, AnyModel]):
    voice_tensor: ClassVar[str]  # its name in the file

    description: AnyDescription
    model: AnyModel
    voice: npt.NDArray[Any] | None = field(default=None, kw_only=True)  # the default prompt

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, device: str) -> Self: ...

    def save(self, folder: Path) -> None:
        self.description.write(folder)
        save_model(self.model, str(folder / WEIGHTS))
        if self.voice is not None:
            numpy_tensors.save_file({self.voice_tensor: self.voice.copy()}, folder / VOICE)

    def _with_weights(self, folder: Path, device: str) -> Self:
        with reading_weights(folder):
            load_model(self.model, folder / WEIGHTS)
            if (folder / VOICE).is_file():
                self.voice = numpy_tensors.load_file(folder / VOICE)[self.voice_tensor]
        self.model.to(device).eval()
        return self
