"""Training as a job: on its ranks, from its checkpoint, and into a model folder."""

import contextlib
import functools
import gc
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.files.records import write_json
from espnet_cot.files.stamps import Work, require_removable
from espnet_cot.launch.shards import lock_on
from espnet_cot.stages.workshop import Workshop
from espnet_cot.training.settings import CHECKPOINT

if TYPE_CHECKING:
    from espnet_cot.training.checkpoints import Progress
    from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)

HISTORY = "history.json"
HISTORY_FORMAT = 1

Train = Callable[[Path, str, "Ranks"], "Progress"]  # in the run's folder, on a device
# From the run's folder into the model's, afresh, for weights may lie on many ranks.
Save = Callable[[Path, Path, "Progress"], None]


def run_training(recipe: Workshop, work: Work, train: Train, save: Save) -> None:
    require_removable(work.folder)  # now, and not after days of training
    # A run per key: other settings never overwrite a run, and going back to its settings finds it finished.
    run_folder, flags = work.folder.parent / "runs" / work.key, recipe.flags
    call = functools.partial(_on_every_rank, work, run_folder, flags.ngpu, train, save)
    recipe.launcher.run_on_ranks(work.folder, call, flags.num_nodes, max(1, flags.ngpu), run_folder / CHECKPOINT)
    recipe.launcher.wait_to_see(lambda: work.done)


def _on_every_rank(work: Work, run_folder: Path, ngpu: int, train: Train, save: Save) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.training.ranks import joined

    device = pick_device(ngpu)
    with contextlib.ExitStack() as held:
        with joined(device) as ranks:
            if ranks.own == 0:
                held.enter_context(lock_on(work.folder))  # an earlier run's job may be yet to stop
                write_json(run_folder / "settings.json", work.settings)
            ranks.wait()
            progress = train(run_folder, device, ranks)
        if ranks.own:
            return
        log.info("Keeping the weights of step %d", progress.kept_step)
        gc.collect()
        with work.building() as folder:
            save(run_folder, folder, progress)
            curves = {"dev": progress.history, "train": progress.train_history}
            write_json(folder / HISTORY, {"format": HISTORY_FORMAT, "kept_step": progress.kept_step, **curves})
