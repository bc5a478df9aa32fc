"""Jobs on this machine: as many at once as it has cores or GPUs."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence

from espnet_cot.console.errors import UserError
from espnet_cot.console.progress import progress_bar
from espnet_cot.pipeline.launch.job import PARENT, Job
from espnet_cot.pipeline.launch.needs import Needs


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def slots(jobs: int, needs: Needs) -> int:
    return jobs if needs.together else min(jobs, needs.gpus_in_all or cores())


def run_locally(jobs: Sequence[Job], needs: Needs, environment: Mapping[str, str]) -> None:
    """One failure lets the other shards finish, so that a rerun redoes only that one. Nodes stand or fall together."""
    count, waiting = slots(len(jobs), needs), list(jobs)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count * needs.gpus)))).split(",")
    if len(visible) < count * needs.gpus:
        raise UserError(f"these jobs need {count * needs.gpus} GPUs, and CUDA_VISIBLE_DEVICES names {len(visible)}")
    threads = max(1, cores() // (count * max(1, needs.gpus)))
    shared = {**os.environ, **environment, PARENT: str(os.getpid()), "OMP_NUM_THREADS": str(threads)}
    running: dict[int, subprocess.Popen[bytes]] = {}
    try:
        with progress_bar("jobs", len(jobs)) as bar:
            while waiting or running:
                for slot in [slot for slot in range(count) if slot not in running][: len(waiting)]:
                    devices = visible[slot * needs.gpus : (slot + 1) * needs.gpus]
                    gpus = {"CUDA_VISIBLE_DEVICES": ",".join(devices)} if devices else {}
                    running[slot] = subprocess.Popen(
                        waiting.pop(0).command, stdin=subprocess.DEVNULL, env=shared | gpus
                    )
                time.sleep(0.05)
                for slot in [slot for slot, process in running.items() if process.poll() is not None]:
                    if running.pop(slot).returncode and needs.together:
                        return
                    bar.update()
    finally:
        for process in running.values():
            process.kill()
            process.wait()
