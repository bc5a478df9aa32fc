"""Training as a job: on its ranks, from its checkpoint, and into a model folder."""

import contextlib
import functools
import gc
import itertools
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.data.marks import MARKS, TRAINED_ON, Marks
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_json, write_json
from espnet_cot.files.stamps import Work, release, stored_stamp
from espnet_cot.launch.shards import lock_on
from espnet_cot.stages import products
from espnet_cot.stages.survey import changed_settings
from espnet_cot.stages.workshop import Workshop
from espnet_cot.training.settings import CHECKPOINT

if TYPE_CHECKING:
    from espnet_cot.training.checkpoints import Progress
    from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)

SETTINGS = "settings.json"  # in a run's folder
HISTORY = "history.json"
HISTORY_FORMAT = 1

Train = Callable[[Path, str, "Ranks"], "Progress"]  # in the run's folder, on a device
# From the run's folder into the model's, afresh, for weights may lie on many ranks.
Save = Callable[[Path, Path, "Progress"], None]


def run_training(
    recipe: Workshop, work: Work, train: Train, save: Save, system: str, start: Path | None = None
) -> None:
    """`start` is the folder of the model that it goes on from."""
    work.require_removable()  # now, and not after days of training
    work = replace(work, notes={"system": system, "lineage": recipe.lineage(*(each.name for each in work.inputs))})
    run_folder, flags = _run_folder(work), recipe.flags
    if work.attempt:
        (run_folder / CHECKPOINT).unlink(missing_ok=True)
    seen = [recipe.path(products.data(name)) / MARKS for name in ("train", "dev")]
    seen += [start / TRAINED_ON] if start else []
    call = functools.partial(_on_every_rank, work, run_folder, flags.ngpu, train, save, seen)
    recipe.launcher.run_on_ranks(work.folder, call, flags.num_nodes, max(1, flags.ngpu), run_folder / CHECKPOINT)
    recipe.launcher.wait_to_see(lambda: work.done)


def _run_folder(work: Work) -> Path:
    """One for each key and code: no run overwrites another, and going back finds it finished.

    An upgrade costs no training, so another release's run of these settings and inputs is gone on with.
    """
    runs, digests = work.folder.parent / "runs", [source.digest for source in work.inputs]
    own = runs / f"{work.key}-{release()}-{work.code[:8]}"
    if not work.attempt and not any(runs.glob(f"{work.key}-{release()}-*")):
        for path in sorted(runs.glob(f"*/{SETTINGS}")):
            stored, (key, _, made_by) = read_json(path), path.parent.name.partition("-")
            changes = changed_settings(stored, work.settings, has_digests=bool(made_by))
            if key == fingerprint(stored, digests) and not changes:
                write_json(path, work.settings)
                return path.parent.rename(own)
    return own


def _keep_what_cannot_be_made_again(work: Work) -> None:
    """A model of other settings comes back from its run, if that is still there. One of other code would not."""
    stamp, runs = stored_stamp(work.folder), work.folder.parent / "runs"
    if stamp and not (stamp.code == work.code and any(runs.glob(f"{stamp.key}-*-{stamp.code[:8]}/{CHECKPOINT}"))):
        work.require_removable()
        names = (work.folder.with_name(f"earlier_model{number}") for number in itertools.count(1))
        kept = work.folder.rename(next(path for path in names if not path.exists()))
        log.info("The earlier model, which could not be made again, is now %s", kept)


def _on_every_rank(work: Work, run_folder: Path, ngpu: int, train: Train, save: Save, seen: list[Path]) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.training.ranks import joined

    device = pick_device(ngpu)
    with contextlib.ExitStack() as held:
        with joined(device) as ranks:
            if ranks.own == 0:
                held.enter_context(lock_on(work.folder))  # an earlier run's job may be yet to stop
                write_json(run_folder / SETTINGS, work.settings)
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
            Marks.union(map(Marks.read, seen)).write(folder / TRAINED_ON)
            _keep_what_cannot_be_made_again(work)
