"""Points of a sweep share work: a folder that another point has made from the same things is linked, not made."""

import functools
import glob
import shutil
from dataclasses import replace
from pathlib import Path

from espnet_cot.files.point_names import POINT, plain_name
from espnet_cot.pipeline.shards import build_once, remove_shards_after
from espnet_cot.pipeline.stamps import BESIDE_A_MODEL, STAMP, Plan, Stamp, shards_in, stored_stamp, written_files


def twin_of(plan: Plan, root: Path) -> Path | None:
    top, name, *rest = plan.folder.relative_to(root).parts
    plain = plain_name(name)
    others = [root / top / plain, *sorted((root / top).glob(f"{glob.escape(plain)}{POINT}*"))]
    return next((other.joinpath(*rest) for other in others if replace(plan, folder=other.joinpath(*rest)).done), None)


def take_from(twin: Path, plan: Plan) -> None:
    if not (shards := shards_in(twin)):
        build_once(replace(plan, notes=_made(twin).notes), functools.partial(_link, twin))
        return
    with plan.in_place():
        for shard in shards:
            build_once(plan.part(shard.name, _made(shard).settings), functools.partial(_link, shard))
        remove_shards_after(plan, len(shards))


def _made(folder: Path) -> Stamp:
    stamp = stored_stamp(folder)
    assert stamp is not None
    return stamp


def _link(source: Path, folder: Path) -> None:
    """Stages replace a file and never write into it, so two folders can hold the same one."""
    for name in written_files(source) - {STAMP, BESIDE_A_MODEL}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            (folder / name).hardlink_to(source / name)
        except OSError:  # some file systems have no hard links
            shutil.copyfile(source / name, folder / name)
