"""A run's checkpoint, from which it resumes, and the weights that it keeps."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_model
from torch import nn

from espnet_cot.errors import UserError
from espnet_cot.files.atomic import replacing_file
from espnet_cot.training.batching import Place

CHECKPOINT = "checkpoint.pt"
KEPT = "kept.safetensors"
FORMAT = 1


@dataclass
class Progress:
    history: list[dict[str, float]]  # the dev figures of each evaluation, with its `step`
    step: int = 0
    epoch: int = 0
    batch: int = 0  # the next one
    kept_step: int = 0
    train_history: list[dict[str, float]] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place(self.epoch, self.batch)


def save_checkpoint(folder: Path, model: nn.Module, optimizers: list[Any], progress: Progress) -> None:
    state = {
        "format": FORMAT,
        "progress": asdict(progress),
        "model": model.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in optimizers],
    }
    with replacing_file(folder / CHECKPOINT) as draft, draft.open("wb") as file:
        torch.save(state, file)


def resume(folder: Path, model: nn.Module, optimizers: list[Any]) -> Progress:
    path = folder / CHECKPOINT
    if not path.is_file():
        return Progress(history=[])
    state = torch.load(path, map_location="cpu", weights_only=True)
    if state["format"] != FORMAT:
        raise UserError(f"{path}: has format {state['format']}, and this release reads {FORMAT}; upgrade espnet-cot")
    model.load_state_dict(state["model"])
    for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(saved)
    return Progress(**state["progress"])


def keep_weights(folder: Path, model: nn.Module) -> None:
    with replacing_file(folder / KEPT) as draft:
        save_model(model, str(draft))


def load_kept_weights(folder: Path, model: nn.Module) -> None:
    load_model(model, folder / KEPT)
