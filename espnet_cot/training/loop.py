"""The training loop. It sees named loss sums and their weights, and knows nothing of the model."""

import itertools
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from espnet_cot.compute import mixed_precision
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.progress import progress_bar
from espnet_cot.training import checkpoints
from espnet_cot.training.batching import Indexes, Schedule
from espnet_cot.training.checkpoints import Progress
from espnet_cot.training.optimizers import make_optimizers, rate_share
from espnet_cot.training.settings import LoopSettings
from espnet_cot.training.tally import Tally, Totals

log = logging.getLogger(__name__)


class Task(Protocol):
    """A model's data and objective. A batch is any object whose `weight` is the sum of its tallies' weights."""

    schedule: Schedule

    def train_batch(self, examples: Indexes, rng: np.random.Generator) -> Any: ...

    def dev_batches(self) -> Iterable[Any]: ...

    def losses(self, model: Any, batch: Any) -> dict[str, Tally]: ...


def train(model: nn.Module, task: Task, settings: LoopSettings, folder: Path, device: str) -> Progress:
    """Train, or go on from the checkpoint in `folder`. The model is left holding the kept weights."""
    optimizers = make_optimizers(model.to(device), settings)
    progress = checkpoints.resume(folder, model, optimizers)
    if progress.step:
        log.info("Going on from step %d of %s", progress.step, folder)
    batches, recent = task.schedule.starting_at(progress.place), Totals()
    with (
        SummaryWriter(str(folder / "tensorboard"), purge_step=progress.step + bool(progress.step)) as board,
        progress_bar("steps", settings.max_steps, done=progress.step) as bar,
    ):
        if not progress.history:
            _evaluate(model, task, settings, folder, device, progress, board)
        while progress.step < settings.max_steps:
            update = []
            for place, examples in itertools.islice(batches, settings.accumulate):
                update.append(
                    task.train_batch(examples, np.random.default_rng([settings.seed, place.epoch, place.batch]))
                )
                progress.epoch, progress.batch = place.epoch, place.batch + 1
            _step(model, task, settings, device, optimizers, update, progress.step, recent)
            progress.step += 1
            bar.update()
            finished = progress.step == settings.max_steps
            saving = finished or progress.step % settings.save_every == 0
            if saving or progress.step % settings.log_every == 0:
                means, recent = recent.means(), Totals()
                progress.train_history.append({"step": progress.step, **means})
                _record(board, "train", means, progress.step)
                bar.set_postfix(loss=f"{means['loss']:.3f}", refresh=False)
            if finished or progress.step % settings.eval_every == 0:
                _evaluate(model, task, settings, folder, device, progress, board)
            if saving:
                checkpoints.save_checkpoint(folder, model, optimizers, progress)
    checkpoints.load_kept_weights(folder, model)
    return progress


def _step(
    model: nn.Module,
    task: Task,
    settings: LoopSettings,
    device: str,
    optimizers: list[torch.optim.Optimizer],
    update: list[Any],
    step: int,
    totals: Totals,
) -> None:
    torch.manual_seed(seed_from(settings.seed, step))  # dropout is the same in a resumed run
    model.train()
    weight = sum(batch.weight for batch in update)  # of the whole update: a mean of means would favour short batches
    for batch in update:
        with mixed_precision(device):
            tallies = task.losses(model, batch)
        (torch.stack([tally.loss for tally in tallies.values()]).sum() / weight).backward()
        totals.add(tallies)
    if not nn.utils.clip_grad_norm_(model.parameters(), settings.clip).isfinite():
        raise UserError(f"step {step + 1}: the gradient is not finite; lower learning_rate (checkpoints are untouched)")
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_share(step, settings)
        optimizer.step()
        optimizer.zero_grad()


def _evaluate(
    model: nn.Module,
    task: Task,
    settings: LoopSettings,
    folder: Path,
    device: str,
    progress: Progress,
    board: SummaryWriter,
) -> None:
    model.eval()
    totals = Totals()
    with torch.no_grad(), mixed_precision(device):
        for batch in task.dev_batches():
            totals.add(task.losses(model, batch))
    means = totals.means()
    # The starting weights are kept only until there are trained ones.
    trained = (figures["loss"] for figures in progress.history if figures["step"])
    if settings.keep == "last" or means["loss"] < min(trained, default=np.inf):
        checkpoints.keep_weights(folder, model)
        progress.kept_step = progress.step
    progress.history.append({"step": progress.step, **means})
    _record(board, "dev", means, progress.step)
    names = [name.removesuffix("/loss") for name in means if name.endswith("/loss")]
    figures = (f"{name} {means[f'{name}/loss']:.3f} ({means[f'{name}/accuracy']:.1%})" for name in names)
    log.info("Step %d, dev loss (accuracy): %s", progress.step, ", ".join(figures))


def _record(board: SummaryWriter, set_name: str, means: dict[str, float], step: int) -> None:
    for name, value in means.items():
        board.add_scalar(f"{name}/{set_name}", value, step)
