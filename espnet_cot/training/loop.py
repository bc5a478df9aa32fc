"""The training loop. It sees named loss sums and their weights, and knows nothing of the model."""

import contextlib
import functools
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from espnet_cot.accel.devices import mixed_precision
from espnet_cot.console.progress import progress_bar
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.training.batching import Indexes, Place, RankSlice, Schedule
from espnet_cot.training.boards import BOARDS
from espnet_cot.training.checkpoints import Checkpoints, Progress, not_finite
from espnet_cot.training.monitor import DecodeExamples, Monitor, Update
from espnet_cot.training.optimizers import make_optimizers, rate_share
from espnet_cot.training.ranks import Ranks, local_part, whole, wrap_for_ranks
from espnet_cot.training.settings import LoopSettings
from espnet_cot.training.tally import Tally, Totals

log = logging.getLogger(__name__)

ALONE = Ranks()


class Task(Protocol):
    """A model's data and objective. A batch is any object whose `weight` is the sum of its tallies' weights."""

    schedule: Schedule
    blocks: Sequence[nn.Module]  # the model's repeated layers, which every batch uses

    def train_batch(self, examples: Indexes, rng: np.random.Generator, share: RankSlice) -> Any: ...

    def dev_batches(self, rank: RankSlice) -> Iterable[Any]:
        """This rank's, which are as many as any other's."""

    @property
    def losses(self) -> Callable[[Any, Any], dict[str, Tally]]:
        """Of a model on a batch."""


def train(
    model: nn.Module,
    task: Task,
    settings: LoopSettings,
    folder: Path,
    device: str,
    ranks: Ranks = ALONE,
    decode_examples: DecodeExamples | None = None,
) -> Progress:
    """Train, or go on from the checkpoint in `folder`, where the weights to keep are then found too."""
    return Trainer(model, task, settings, folder, device, ranks).run(decode_examples)


class Trainer:
    def __init__(
        self, model: nn.Module, task: Task, settings: LoopSettings, folder: Path, device: str, ranks: Ranks
    ) -> None:
        self._task, self._settings, self._device, self._ranks = task, settings, device, ranks
        self._folder = folder
        for block in task.blocks if settings.compile else ():  # they are alike, so one's code serves all
            # The compiler gives up on a checkpoint that it cannot trace whole, so there it starts inside.
            for part in block.children() if settings.checkpoint_activations else [block]:
                part.compile(dynamic=True)
        self._objective = wrap_for_ranks(
            model, task.losses, task.blocks, ranks, device, sharded=settings.parallel == "fsdp"
        )
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._optimizers = make_optimizers(model, settings)
        self._checkpoints = Checkpoints(folder, model, self._optimizers, ranks)
        self._progress = progress = self._checkpoints.resume(settings.max_steps)
        if ranks.rank == 0 and progress.step:
            log.info("Going on from step %d of %s", progress.step, folder)

    def run(self, decode_examples: DecodeExamples | None = None) -> Progress:
        settings, progress, is_first = self._settings, self._progress, self._ranks.rank == 0
        if progress.history and progress.step >= settings.max_steps:
            return progress
        if hasattr(self._objective, "reshard"):  # under FSDP, no rank has the whole model to decode with
            decode_examples = None
        board = BOARDS[settings.log_to](self._folder, progress.step, settings) if is_first else None
        with contextlib.closing(board) if board else contextlib.nullcontext():
            self._run_steps(Monitor(board, settings, self._device, decode_examples))
        return progress

    def _run_steps(self, monitor: Monitor) -> None:
        settings, progress, recent = self._settings, self._progress, Totals(self._ranks.summed)
        batches = self._task.schedule.starting_at(progress.place)
        with progress_bar("steps", settings.max_steps, done=progress.step, shown=self._ranks.rank == 0) as bar:
            if not progress.history:
                self._evaluate(monitor)
            while progress.step < settings.max_steps:
                update = list(itertools.islice(batches, settings.accumulate))
                monitor.timed(functools.partial(self._step, update, recent))
                progress.step, progress.epoch, progress.batch = (
                    progress.step + 1,
                    update[-1][0].epoch,
                    update[-1][0].batch + 1,
                )
                bar.update()
                finished = progress.step == settings.max_steps
                saving = finished or progress.step % settings.save_every == 0
                if saving or progress.step % settings.log_every == 0:
                    means, recent = recent.means(), Totals(self._ranks.summed)
                    self._record(monitor, "train", progress.train_history, means)
                    monitor.vitals(progress.step)
                    bar.set_postfix(loss=f"{means['loss']:.3f}", refresh=False)
                if finished or progress.step % settings.eval_every == 0:
                    self._evaluate(monitor)
                    monitor.examples(progress.step)
                if saving:
                    self._checkpoints.save(progress)

    def _step(self, update: list[tuple[Place, Indexes]], totals: Totals) -> Update:
        settings, step, batches = self._settings, self._progress.step, []
        for number, share in self._ranks.share.deal(len(update)):
            place, examples = update[number]
            batch = self._task.train_batch(
                examples, np.random.default_rng([settings.seed, place.epoch, place.batch]), share
            )
            # Dropout is the same in a resumed run, and on whichever rank a batch falls.
            batches.append(
                (seed_from(settings.seed, step, *([number, *share] if number or share.parts > 1 else [])), batch)
            )
        # Of the whole update, over all ranks: a mean of means would favour short batches.
        local_weight = torch.tensor(sum(batch.weight for _, batch in batches), dtype=torch.float64, device=self._device)
        weight = self._ranks.summed(local_weight).item() / self._ranks.count  # the ranks' gradients are averaged
        self._objective.train()
        for position, (seed, batch) in enumerate(batches, 1):
            torch.manual_seed(seed)
            no_sync = getattr(self._objective, "no_sync", None) if position < len(batches) else None
            with no_sync() if no_sync else contextlib.nullcontext():
                with mixed_precision(self._device, settings.precision):
                    loss, tallies = self._objective(batch)
                (loss / weight).backward()
            totals.add(tallies)
        if not math.isfinite(norm := whole(nn.utils.clip_grad_norm_(self._weights, settings.clip)).item()):
            raise not_finite("the gradient", step + 1)
        self._spare_unused_weights()
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * rate_share(step, settings)
            with mixed_precision(self._device, settings.precision):  # for Muon's products
                optimizer.step()
            optimizer.zero_grad()
        numbers, rate = np.concatenate([examples for _, examples in update]), rate_share(step, settings)
        return Update(settings.learning_rate * rate, norm, len(numbers), self._task.schedule.rows(numbers))

    def _spare_unused_weights(self) -> None:
        """A head that no batch of the update used does not decay, whether its gradient is absent or zero."""
        graded = [(weight, local_part(weight.grad)) for weight in self._weights if weight.grad is not None]
        sizes = torch.stack([torch.linalg.vector_norm(gradient) for _, gradient in graded])
        for (weight, _), size in zip(graded, self._ranks.summed(sizes).tolist(), strict=True):
            if not size:
                weight.grad = None

    def _evaluate(self, monitor: Monitor) -> None:
        progress, totals = self._progress, Totals(self._ranks.summed)
        self._objective.eval()
        with torch.no_grad(), mixed_precision(self._device, self._settings.precision):
            for batch in self._task.dev_batches(self._ranks.share):
                totals.add(self._objective(batch)[1])
        if reshard := getattr(self._objective, "reshard", None):
            reshard()  # with no backward pass, FSDP leaves the outermost weights gathered
        means = totals.means()
        best = min((figures["loss"] for figures in progress.history), default=np.inf)  # the start is a candidate
        self._record(monitor, "dev", progress.history, means)
        if self._settings.keep == "last" or means["loss"] < best:
            self._checkpoints.keep(progress)
        names = [name.removesuffix("/loss") for name in means if name.endswith("/loss")]
        accuracies = {name: f" ({means[f'{name}/accuracy']:.1%})" for name in names if f"{name}/accuracy" in means}
        figures = (f"{name} {means[f'{name}/loss']:.3f}{accuracies.get(name, '')}" for name in names)
        if self._ranks.rank == 0:
            log.info("Step %d, dev loss (accuracy): %s", progress.step, ", ".join(figures))

    def _record(
        self, monitor: Monitor, set_name: str, history: list[dict[str, float]], means: dict[str, float]
    ) -> None:
        if not math.isfinite(means["loss"]):
            raise not_finite(f"the {set_name} loss", self._progress.step)
        history.append({"step": self._progress.step, **means})
        monitor.losses(self._progress.step, set_name, means)
