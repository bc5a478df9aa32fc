"""Where a run's curves and examples go: TensorBoard, or Weights & Biases."""

import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from torch.utils.tensorboard import SummaryWriter

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.files.atomic import write_text
from espnet_cot.files.markdown import table
from espnet_cot.training.settings import LoopSettings

WANDB_ID = "wandb_id.txt"  # in a run's folder
COLUMNS = ["field", "truth", "model"]


class DevExample(NamedTuple):
    """What the model in training makes of one dev example."""

    texts: Mapping[str, tuple[str, str]]  # by field: the truth, and what the model wrote
    audio: Samples | None = None
    sample_rate: int = 0

    @property
    def rows(self) -> list[list[str]]:
        return [[field, *pair] for field, pair in self.texts.items()]


class Board(Protocol):
    def scalars(self, step: int, values: Mapping[str, float]) -> None: ...

    def example(self, step: int, name: str, example: DevExample) -> None: ...

    def close(self) -> None: ...


class TensorBoard:
    def __init__(self, folder: Path, first_step: int, _settings: LoopSettings) -> None:
        # What an interrupted run logged after its last checkpoint is dropped.
        self._writer = SummaryWriter(str(folder / "tensorboard"), purge_step=first_step + bool(first_step))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)

    def example(self, step: int, name: str, example: DevExample) -> None:
        if example.texts:
            self._writer.add_text(f"{name}/text", table(COLUMNS, example.rows), step)
        if example.audio is not None and len(example.audio):
            self._writer.add_audio(f"{name}/audio", example.audio.clip(-1, 1), step, example.sample_rate)

    def close(self) -> None:
        self._writer.close()


class WeightsAndBiases:
    """The account, the project and offline mode are wandb's own to read, from WANDB_* and its login."""

    def __init__(self, folder: Path, first_step: int, settings: LoopSettings) -> None:
        try:
            import wandb
        except ImportError:
            raise UserError("log_to=wandb: install espnet-cot with its extra, [wandb]") from None
        if not first_step or not (folder / WANDB_ID).is_file():
            write_text(folder / WANDB_ID, uuid.uuid4().hex)
        self._wandb = wandb
        try:
            self._run = wandb.init(
                project=os.environ.get("WANDB_PROJECT", "espnet-cot"),
                name=os.environ.get("WANDB_NAME", folder.parent.parent.name),  # of exp/<tag>/runs/<key>
                id=(folder / WANDB_ID).read_text(),
                resume="allow",
                dir=folder,
                config=settings.model_dump(),
            )
        except wandb.Error as error:
            raise UserError(f"log_to=wandb: {error}; run `wandb login`, or set WANDB_MODE=offline") from None
        # wandb's own step cannot go back, and a resumed run goes back to its checkpoint.
        self._run.define_metric("*", step_metric="step")

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self._run.log({"step": step, **values})

    def example(self, step: int, name: str, example: DevExample) -> None:
        parts = {f"{name}/text": self._wandb.Table(columns=COLUMNS, data=example.rows)} if example.texts else {}
        if example.audio is not None and len(example.audio):
            parts[f"{name}/audio"] = self._wandb.Audio(example.audio, sample_rate=example.sample_rate)
        self._run.log({"step": step, **parts})

    def close(self) -> None:
        self._run.finish()


BOARDS: dict[str, Callable[[Path, int, LoopSettings], Board]] = {"tensorboard": TensorBoard, "wandb": WeightsAndBiases}
