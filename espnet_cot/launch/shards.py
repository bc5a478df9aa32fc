"""Cutting a stage's work into numbered shards, each finished and reused on its own."""

import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from espnet_cot.files.records import Record, read_lines
from espnet_cot.files.stamps import Work
from espnet_cot.launch.local import run_jobs

RECORDS = "records.jsonl"

Item = TypeVar("Item")
Body = Callable[[Sequence[Item], Path], None]  # a shard's items, and the folder to write into


def run_shards(work: Work, body: Body[Item], items: Sequence[Item], count: int, ngpu: int = 0) -> list[Path]:
    """Shards are consecutive runs of `items`, so reading them by number gives the items in order."""
    count = max(1, min(count, len(items)))
    shards = [Work(work.folder / f"shard{number}", [work.key, number, count]) for number in range(1, count + 1)]
    runs = [items[len(items) * index // count : len(items) * (index + 1) // count] for index in range(count)]
    jobs = [
        functools.partial(_run, shard, body, run) for shard, run in zip(shards, runs, strict=True) if not shard.done
    ]
    run_jobs(jobs, ngpu)
    for leftover in shards_in(work.folder)[count:]:
        shutil.rmtree(leftover)
    return [shard.folder for shard in shards]


def shards_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("shard[0-9]*"), key=lambda shard: (len(shard.name), shard.name))


def read_records(folder: Path) -> list[Record]:
    """The records of all shards, in order, each with its shard's name."""
    return [{**record, "shard": shard.name} for shard in shards_in(folder) for record in read_lines(shard / RECORDS)]


def _run(shard: Work, body: Body[Item], items: Sequence[Item]) -> None:
    with shard.building() as draft:
        body(items, draft)
