"""Cutting a stage's work into numbered shards, each finished and reused on its own."""

import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from espnet_cot.files.records import Record, read_lines
from espnet_cot.pipeline.launch.launcher import Launcher
from espnet_cot.pipeline.stamps import Plan, shards_in

RECORDS = "records.jsonl"

Item = TypeVar("Item")
Body = Callable[[Sequence[Item], Path], None]  # a shard's items, and the folder to write into


def run_shards(launcher: Launcher, plan: Plan, body: Body[Item], items: Sequence[Item], count: int) -> list[Path]:
    """Shards are consecutive runs of `items`, so reading them by number gives the items in order."""
    count = max(1, min(count, len(items)))
    shards = [plan.part(f"shard{number}", [plan.key, number, count]) for number in range(1, count + 1)]
    runs = [items[len(items) * index // count : len(items) * (index + 1) // count] for index in range(count)]
    calls = {
        number: functools.partial(build_once, shard, functools.partial(body, run))
        for number, (shard, run) in enumerate(zip(shards, runs, strict=True), 1)
        if not shard.done
    }
    launcher.run(plan.folder, calls)
    launcher.wait_to_see(lambda: all(shard.done for shard in shards))
    remove_shards_after(plan, count)
    return [shard.folder for shard in shards]


def remove_shards_after(plan: Plan, count: int) -> None:
    for leftover in shards_in(plan.folder)[count:]:
        plan.part(leftover.name, None).require_removable()
        shutil.rmtree(leftover)


def read_records(folder: Path) -> list[Record]:
    """The records of all shards, in order, each with its shard's name."""
    return [{**record, "shard": shard.name} for shard in shards_in(folder) for record in read_lines(shard / RECORDS)]


def build_once(plan: Plan, fill: Callable[[Path], object]) -> None:
    """As a job, which may be requeued when it has finished, or meet a job of an earlier run that has yet to stop."""
    with lock_on(plan.folder):
        if not plan.done:
            with plan.building() as draft:
                fill(draft)


def lock_on(folder: Path) -> FileLock:
    return FileLock(folder.with_name(f".lock.{folder.name}"))
