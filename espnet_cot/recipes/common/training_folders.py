"""`exp/<tag>/runs` and `earlier_model*`: no training is lost to a change of settings, of code or of release."""

import itertools
import logging
from pathlib import Path

from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_json, write_json
from espnet_cot.pipeline.stamps import Plan, release, stored_stamp
from espnet_cot.pipeline.survey import changed_settings
from espnet_cot.training.settings import CHECKPOINT, FINISHED

log = logging.getLogger(__name__)

SETTINGS = "settings.json"  # in a run's folder


def run_folder_of(plan: Plan) -> Path:
    """One for each key and code: no run overwrites another, and going back finds it finished.

    An upgrade costs no training, so another release's run of these settings and inputs is gone on with.
    """
    runs, digests = plan.folder.parent / "runs", [source.digest for source in plan.inputs]
    folder = runs / f"{plan.key}-{release()}-{plan.code[:8]}"
    if not plan.attempt and not any(runs.glob(f"{plan.key}-{release()}-*")):
        for path in sorted(runs.glob(f"*/{SETTINGS}")):
            stored, (key, _, made_by) = read_json(path), path.parent.name.partition("-")
            changes = changed_settings(stored, plan.settings, has_digests=bool(made_by))
            if key == fingerprint(stored, digests) and not changes:
                write_json(path, plan.settings)
                return path.parent.rename(folder)
    return folder


def keep_what_cannot_be_made_again(plan: Plan) -> None:
    """A model of other settings comes back from its run, if that is still there. One of other code would not."""
    stamp, runs = stored_stamp(plan.folder), plan.folder.parent / "runs"
    if not stamp:
        return
    ends = (run / name for run in runs.glob(f"{stamp.key}-*-{stamp.code[:8]}") for name in (CHECKPOINT, FINISHED))
    if stamp.code != plan.code or not any(map(Path.is_file, ends)):
        plan.require_removable()
        names = (plan.folder.with_name(f"earlier_model{number}") for number in itertools.count(1))
        kept = plan.folder.rename(next(path for path in names if not path.exists()))
        log.info("The earlier model, which could not be made again, is now %s", kept)
