"""Training on one rank, from its checkpoint. The first rank then writes the model folder."""

import contextlib
import gc
import logging
from collections.abc import Callable
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.data.marks import TRAINED_ON, Marks
from espnet_cot.files.records import write_json
from espnet_cot.pipeline.shards import lock_on
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common.training_folders import SETTINGS, keep_what_cannot_be_made_again
from espnet_cot.recipes.common.training_run import HISTORY, HISTORY_FORMAT
from espnet_cot.training.checkpoints import Progress, drop_checkpoint
from espnet_cot.training.ranks import Ranks, process_group

log = logging.getLogger(__name__)

Train = Callable[[Path, str, Ranks], Progress]  # in the run's folder, on a device
# From the run's folder into the model's, afresh, for weights may lie on many ranks.
Save = Callable[[Path, Path, Progress], None]


def on_every_rank(
    plan: Plan, run_folder: Path, ngpu: int, train: Train, save: Save, seen: list[Path], keep_optimizer: bool
) -> None:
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
