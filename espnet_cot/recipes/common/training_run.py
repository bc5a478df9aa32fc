"""Launching a run of training on its ranks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from espnet_cot.accel.deferred import deferred
from espnet_cot.data.marks import MARKS, TRAINED_ON
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.training_folders import run_folder_of
from espnet_cot.training.settings import CHECKPOINT, FINISHED

HISTORY = "history.json"
HISTORY_FORMAT = 1


def run_training(
    recipe: BaseRecipe,
    plan: Plan,
    train: Callable[..., object],
    save: Callable[..., None],
    system: str,
    start: Path | None = None,
    *,
    keep_optimizer: bool = False,
) -> None:
    """`start` is the folder of the model that it goes on from. `jobs/train.py` calls `train` and `save`."""
    plan.require_removable()  # now, and not after days of training
    plan = replace(plan, notes={"system": system, "lineage": recipe.lineage(*(each.name for each in plan.inputs))})
    run_folder, flags = run_folder_of(plan), recipe.flags
    if plan.attempt:
        for name in (CHECKPOINT, FINISHED):
            (run_folder / name).unlink(missing_ok=True)
    seen = [recipe.path(artifacts.data(name)) / MARKS for name in ("train", "dev")]
    seen += [start / TRAINED_ON] if start else []
    arguments = plan, run_folder, flags.ngpu, train, save, seen, keep_optimizer
    call = deferred("recipes.common.jobs.train:on_every_rank", *arguments)
    recipe.launcher.run_on_ranks(plan.folder, call, flags.num_nodes, max(1, flags.ngpu), run_folder / CHECKPOINT)
    recipe.launcher.wait_to_see(lambda: plan.done)
