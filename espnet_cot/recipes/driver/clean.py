"""`clean`: frees what a recipe can make again. Models, replies, scores and files that no stage wrote all stay."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from espnet_cot.data.manifests import RECORDINGS, audio_digest, read_manifest
from espnet_cot.files.digests import OUT_OF_REACH
from espnet_cot.pipeline.claims import claim_on
from espnet_cot.pipeline.stamps import SCRATCH, STAMP, written_files
from espnet_cot.recipes.driver.status import holds_run, require_recipe, size_of
from espnet_cot.training.settings import CHECKPOINT, FINISHED, KEPT

log = logging.getLogger(__name__)


def clean(root: Path, dry_run: bool) -> None:
    require_recipe(root)
    with claim_on(root) as claim:
        if not dry_run:
            claim.stake([], "", "", alone=True)
        groups = {f"{SCRATCH}/": list(_scratch(root)), "second copies of trained models": list(_finished_runs(root))}
        for what, files in groups.items():
            print(f"{'Would free' if dry_run else 'Freeing'} {size_of(files)} of {what}")
        if not dry_run:
            _remove([file for files in groups.values() for file in files], root / SCRATCH)


def _remove(files: list[Path], scratch: Path) -> None:
    for file in sorted(files, key=lambda file: file.name == STAMP):  # stamps last, so a kill loses no list
        file.unlink(missing_ok=True)
    for folder in sorted(scratch.glob("**/"), reverse=True):
        with contextlib.suppress(OSError):  # it holds something of the user's
            folder.rmdir()


def _scratch(root: Path) -> Iterator[Path]:
    corpora = [path.parent for path in root.glob(f"data/corpus*/{RECORDINGS}")]
    if not corpora or not all(map(_is_at_hand, corpora)):
        if (root / SCRATCH).is_dir():
            log.warning("Warning: %s/ stays, for the corpus that it was made from may be out of reach", SCRATCH)
        return
    for stamp in (root / SCRATCH).rglob(STAMP):
        yield from (stamp.parent / name for name in written_files(stamp.parent))
    yield from (root / SCRATCH).rglob(".lock.*")


def _is_at_hand(corpus: Path) -> bool:
    """Only running a pipe would tell whether it still gives its audio."""
    sources = (source for recording in read_manifest(corpus / RECORDINGS) for source in recording["sources"])
    return all(source["type"] == "file" for source in sources) and audio_digest(corpus) != OUT_OF_REACH


def _finished_runs(root: Path) -> Iterator[Path]:
    """A run of other settings holds the only copy of its weights, and an unfinished one its place."""
    for run in root.glob("exp/*/runs/*"):
        if holds_run(run.parents[1] / "model", run):
            yield from (run / name for name in (FINISHED, CHECKPOINT, KEPT))
