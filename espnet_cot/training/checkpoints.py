"""A run's checkpoint, from which it resumes, and the weights that it keeps.

Both hold whole tensors, so they suit any number of ranks, and of the weights only those that are trained.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import remove_drafts, replacing_file
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.training.batching import Place
from espnet_cot.training.ranks import Ranks, laid_out_as, whole
from espnet_cot.training.settings import CHECKPOINT, FINISHED, KEPT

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


@dataclass(frozen=True)
class Checkpoints:
    """Every rank makes each call, and the first writes."""

    folder: Path
    model: nn.Module
    optimizers: list[Any]
    ranks: Ranks

    def resume(self, max_steps: int) -> Progress:
        path = self.folder / CHECKPOINT
        if self.ranks.rank == 0:
            remove_drafts(self.folder)
        if not path.is_file():
            return self._finished(max_steps) if (self.folder / FINISHED).is_file() else Progress(history=[])
        with _reading(path):
            state = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        if state["format"] != FORMAT:
            raise UserError(
                f"{path}: has format {state['format']}, and this release reads {FORMAT}; upgrade espnet-cot"
            )
        _load_weights(self.model, state["model"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            weights = [weight for group in optimizer.param_groups for weight in group["params"]]
            moments = {
                index: {name: laid_out_as(weights[index], value).clone() for name, value in moment.items()}
                for index, moment in saved["state"].items()
            }
            optimizer.load_state_dict(saved | {"state": moments})
        return Progress(**state["progress"])

    def save(self, progress: Progress) -> None:
        saved = [optimizer.state_dict() for optimizer in self.optimizers]
        state = {
            "format": FORMAT,
            "progress": asdict(progress),
            "model": self._weights(progress),
            "optimizers": [
                each | {"state": {index: self._gathered(moments) for index, moments in each["state"].items()}}
                for each in saved
            ],
        }
        self._write(CHECKPOINT, lambda draft: torch.save(state, draft))

    def keep(self, progress: Progress) -> None:
        weights = self._weights(progress)
        self._write(KEPT, lambda draft: save_file(weights, draft))
        progress.kept_step = progress.step

    def _finished(self, max_steps: int) -> Progress:
        progress = Progress(**read_versioned(self.folder / FINISHED, FORMAT))
        if progress.step < max_steps:
            raise UserError(
                f"{self.folder}: finished at step {progress.step} and kept no optimizer state, so it cannot go on; "
                "train in another folder"
            )
        return progress

    def _weights(self, progress: Progress) -> dict[str, Tensor]:
        stored = self.model.state_dict().keys()  # buffers too: another machine might compute them a little otherwise
        trained = {name: weight.detach() for name, weight in self.model.named_parameters() if weight.requires_grad}
        weights = self._gathered(trained | {name: each for name, each in self.model.named_buffers() if name in stored})
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise not_finite("a weight", progress.step)
        return weights

    def _gathered(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """One at a time, and held by the first rank alone."""
        return {
            name: each.cpu().contiguous()
            for name, part in tensors.items()
            for each in [whole(part)]
            if self.ranks.rank == 0
        }

    def _write(self, name: str, write: Callable[[Path], None]) -> None:
        if self.ranks.rank == 0:
            try:
                with replacing_file(self.folder / name) as draft:
                    write(draft)
            except (OSError, RuntimeError, SafetensorError) as error:
                raise UserError(
                    f"{self.folder / name}: cannot be written, most often for a full disk ({error}); the last "
                    "checkpoint is whole, so make room and run again"
                ) from None
        self.ranks.wait()


def drop_checkpoint(folder: Path, progress: Progress) -> None:
    """Of a finished run. Its curves and kept weights stay, which is all that making its model again takes."""
    write_json(folder / FINISHED, {"format": FORMAT, **asdict(progress)})
    (folder / CHECKPOINT).unlink(missing_ok=True)


def not_finite(what: str, step: int) -> UserError:
    return UserError(f"step {step}: {what} is not finite; lower learning_rate (checkpoints are untouched)")


def read_kept_weights(folder: Path) -> dict[str, Tensor]:
    with _reading(folder / KEPT):
        return load_file(folder / KEPT)


def load_kept_weights(folder: Path, model: nn.Module, but: tuple[str, ...] = ()) -> None:
    """Weights whose names start as any of `but` does stay as they are."""
    current, kept = model.state_dict(), read_kept_weights(folder)
    _load_weights(model, {name: current[name] if name.startswith(but) else weight for name, weight in kept.items()})


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except (EOFError, OSError, RuntimeError, SafetensorError, UnpicklingError, ValueError):
        fix = f"restore it from a copy, or remove {path.parent} to train again from the start"
        raise UserError(f"{path}: is cut short or damaged; {fix}") from None


def _load_weights(model: nn.Module, stored: Mapping[str, Tensor]) -> None:
    current = model.state_dict(keep_vars=True)  # a tied weight is stored under one of its names
    found = {id(current[name]) for name in stored if name in current}
    if missing := [
        name for name, weight in model.named_parameters() if weight.requires_grad and id(weight) not in found
    ]:
        raise UserError(f"the stored weights are another model's, for they lack {missing[0]}")
    with torch.no_grad():
        for name, weight in stored.items():
            current[name].copy_(laid_out_as(current[name], weight))
