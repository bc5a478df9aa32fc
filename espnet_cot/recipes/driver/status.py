"""`status`: what a recipe has finished, what is stale or running, and the disk that it takes."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from espnet_cot.console.errors import UserError
from espnet_cot.pipeline.claims import claim_on
from espnet_cot.pipeline.stamps import STAMP, changed_file, read_stamp, shards_in, stored_stamp
from espnet_cot.pipeline.workspace import Artifact, Workspace
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.recipe import OUTPUT_FOLDERS
from espnet_cot.recipes.driver.run import SCORING, Run
from espnet_cot.training.settings import FINISHED

log = logging.getLogger(__name__)

CACHES = ("dump/measured", "data/downloads", "data/model_transcripts")  # kept by content, and so never stale


def show_status(root: Path) -> None:
    require_recipe(root)
    if not (folders := [folder for top in OUTPUT_FOLDERS for folder in _work_below(root, root / top)]):
        print("Nothing has been made yet.")
        return
    with claim_on(root) as claim:
        running = claim.others()
    workspace, stale = Workspace(root), _stale_for_the_last_run(root)
    names = {folder: folder.relative_to(root).as_posix() for folder in folders}
    width = max(map(len, names.values()))
    for folder, name in names.items():
        state = f"stale, for {stale[folder]}" if folder in stale else _state(workspace, name)
        owner = name.split("/")[1]
        if state != "finished" and any(other["alone"] or owner in other["tags"] for other in running.values()):
            state = "running" if state == "unfinished" else f"{state}; a run is at work on it"
        print(f"{name:{width}}  {size_of(folder.rglob('*')):>8}  {state}")
    print(f"{'in all':{width}}  {size_of(path for top in OUTPUT_FOLDERS for path in (root / top).rglob('*')):>8}")
    for name, other in running.items():
        print(f"A run is at work ({name.rpartition('.')[0]}), on {', '.join(other['tags']) or 'the recipe'}.")


def require_recipe(root: Path) -> None:
    if not (root / "run.sh").is_file() or not (root / "conf").is_dir() or (root / "egs").is_dir():
        raise UserError(f"{root}: is not a recipe's folder; name one, such as egs/mini/cot1")


def size_of(paths: Iterable[Path]) -> str:
    """Linked files count once."""
    sizes = {(stat := path.stat()).st_ino: stat.st_size for path in paths if path.is_file()}
    return tqdm.format_sizeof(sum(sizes.values()), "B")


def holds_run(model: Path, run: Path) -> bool:
    """Whether a model folder has the weights that a run of training ended with."""
    stamp = read_stamp(model)
    return bool(stamp and run.name.startswith(f"{stamp.key}-") and run.name.endswith(stamp.code[:8]))


def _work_below(root: Path, folder: Path) -> Iterator[Path]:
    for child in sorted(path for path in folder.glob("[!.]*") if path.is_dir()):
        is_begun = shards_in(child) or any(child.glob(".*.shard[0-9]*"))
        if (child / STAMP).is_file() or is_begun or folder.name == "runs" or child in map(root.joinpath, CACHES):
            yield child
        else:
            yield from _work_below(root, child)


def _state(workspace: Workspace, name: str) -> str:
    folder = workspace.root / name
    if name in CACHES:
        return "finished"
    if folder.parent.name == "runs":
        is_over = (folder / FINISHED).is_file() or holds_run(folder.parents[1] / "model", folder)
        return "finished" if is_over else "unfinished"
    if changed := changed_file(folder, stored_stamp(folder)):
        return f"stale, for {changed.name} has changed since it was written"
    if not read_stamp(folder):
        return "unfinished"
    try:
        workspace.require(Artifact(name, 0))
    except UserError:
        return "stale, for something that it was made from has changed"
    return "finished"


def _stale_for_the_last_run(root: Path) -> dict[Path, str]:
    """Stamps alone cannot tell that conf, the corpus or the code has been edited."""
    stale: dict[Path, str] = {}
    try:
        if flags := Flags.last(root):
            run = Run(flags)
            for finding in run.survey(range(1, min(SCORING + 1, len(run.steps)))):
                stale |= {finding.plan.folder: finding.reason} if stored_stamp(finding.plan.folder) else {}
    except UserError as error:
        if not stale:
            log.warning("Warning: conf was not compared with what has been made: %s", error)
    return stale
