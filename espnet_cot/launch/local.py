"""Jobs on this machine: one process per core or GPU, each taking shards until none is left."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.queues import SimpleQueue

from espnet_cot.errors import UserError
from espnet_cot.progress import show_logs


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(jobs: Sequence[Callable[[], None]], ngpu: int = 0) -> None:
    """Run picklable jobs. One failure lets the others finish, so that a rerun redoes only that one."""
    workers = min(len(jobs), ngpu or cores())
    if workers <= 1:
        for job in jobs:
            job()
        return
    context = multiprocessing.get_context("spawn")
    environments: SimpleQueue[dict[str, str]] = context.SimpleQueue()
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(ngpu)))).split(",")
    for worker in range(workers):
        gpu = {"CUDA_VISIBLE_DEVICES": gpus[worker % len(gpus)]} if ngpu else {}
        environments.put({"OMP_NUM_THREADS": str(max(1, cores() // workers)), **gpu})
    pool = ProcessPoolExecutor(workers, context, _start_worker, (environments,))
    try:
        futures = [pool.submit(job) for job in jobs]
        failures = [(number, error) for number, future in enumerate(futures, 1) if (error := future.exception())]
    finally:
        pool.shutdown(cancel_futures=True)
    for number, error in failures:
        if isinstance(error, BrokenProcessPool):
            raise UserError(f"job {number} was killed, most often for lack of memory; run again with fewer jobs")
        raise error


def _start_worker(environments: "SimpleQueue[dict[str, str]]") -> None:
    os.environ.update(environments.get())  # before the first job imports torch
    show_logs()
