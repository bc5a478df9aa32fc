"""Training as a job: on its ranks, from its checkpoint, and into a model folder."""

import contextlib
import functools
import gc
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.data.marks import MARKS, TRAINED_ON, Marks
from espnet_cot.files.records import write_json
from espnet_cot.pipeline.shards import lock_on
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.training_folders import SETTINGS, keep_what_cannot_be_made_again, run_folder_of
from espnet_cot.training.settings import CHECKPOINT, FINISHED

if TYPE_CHECKING:
    from espnet_cot.training.checkpoints import Progress
    from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)

HISTORY = "history.json"
HISTORY_FORMAT = 1

Train = Callable[[Path, str, "Ranks"], "Progress"]  # in the run's folder, on a device
# From the run's folder into the model's, afresh, for weights may lie on many ranks.
Save = Callable[[Path, Path, "Progress"], None]


def run_training(
    recipe: BaseRecipe,
    plan: Plan,
    train: Train,
    save: Save,
    system: str,
    start: Path | None = None,
    *,
    keep_optimizer: bool = False,
) -> None:
    """`start` is the folder of the model that it goes on from."""
    plan.require_removable()  # now, and not after days of training
    plan = replace(plan, notes={"system": system, "lineage": recipe.lineage(*(each.name for each in plan.inputs))})
    run_folder, flags = run_folder_of(plan), recipe.flags
    if plan.attempt:
        for name in (CHECKPOINT, FINISHED):
            (run_folder / name).unlink(missing_ok=True)
    seen = [recipe.path(artifacts.data(name)) / MARKS for name in ("train", "dev")]
    seen += [start / TRAINED_ON] if start else []
    call = functools.partial(_on_every_rank, plan, run_folder, flags.ngpu, train, save, seen, keep_optimizer)
    recipe.launcher.run_on_ranks(plan.folder, call, flags.num_nodes, max(1, flags.ngpu), run_folder / CHECKPOINT)
    recipe.launcher.wait_to_see(lambda: plan.done)


def _on_every_rank(
    plan: Plan, run_folder: Path, ngpu: int, train: Train, save: Save, seen: list[Path], keep_optimizer: bool
) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.training.checkpoints import drop_checkpoint
    from espnet_cot.training.ranks import process_group

    device = pick_device(ngpu)
    with contextlib.ExitStack() as held:
        with process_group(device) as ranks:
            if ranks.rank == 0:
                held.enter_context(lock_on(plan.folder))  # an earlier run's job may be yet to stop
                write_json(run_folder / SETTINGS, plan.settings)
            ranks.wait()
            progress = train(run_folder, device, ranks)
        if ranks.rank:
            return
        log.info("Keeping the weights of step %d", progress.kept_step)
        gc.collect()
        with plan.building() as folder:
            save(run_folder, folder, progress)
            curves = {"dev": progress.history, "train": progress.train_history}
            write_json(folder / HISTORY, {"format": HISTORY_FORMAT, "kept_step": progress.kept_step, **curves})
            Marks.union(map(Marks.read, seen)).write(folder / TRAINED_ON)
            keep_what_cannot_be_made_again(plan)
        if not keep_optimizer:
            drop_checkpoint(run_folder, progress)
