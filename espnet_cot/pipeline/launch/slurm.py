"""Jobs under Slurm, through submitit: shards as an array, and a training run as one job with a task per node."""

import contextlib
import logging
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.pipeline.launch.job import Job, run_as_process
from espnet_cot.pipeline.launch.needs import Needs

log = logging.getLogger(__name__)

# submitit's own default of five minutes would end nearly every job.
DEFAULTS = {"time": "240", "cpus-per-task": "1"}
REQUEUES = 1000
WARNING_SECONDS = 30  # before the time limit


@dataclass
class Task:
    jobs: Sequence[Job]  # one for each node
    minutes: int  # the time limit
    saves_to: Path | None
    began: float = 0.0

    def __call__(self) -> None:
        self.began = time.time()
        if status := run_as_process(self.jobs[int(os.environ["SLURM_PROCID"])]):
            sys.exit(status)  # so that srun ends the other nodes

    def checkpoint(self) -> Any:
        """Has submitit requeue it, unless its whole time has brought nothing to go on from."""
        from submitit.helpers import DelayedSubmission

        # Slurm may send its warning up to a minute early.
        timed_out = time.time() - self.began > 60 * (self.minutes - 1) - 2 * WARNING_SECONDS
        if timed_out and not (self.saves_to and self.saves_to.exists() and self.saves_to.stat().st_mtime > self.began):
            cure = "lower save_every" if self.saves_to else "use more shards"
            self.jobs[0].end(f"it reached its time limit with nothing saved; raise --time in cmd.sh, or {cure}")
            return None
        return DelayedSubmission(self)


def run_on_slurm(jobs: Sequence[Job], needs: Needs, environment: Mapping[str, str]) -> None:
    import submitit

    if not shutil.which("sbatch"):
        raise UserError("cmd_backend is slurm, but sbatch is not on PATH")
    options = DEFAULTS | site_options("slurm_gpu" if needs.gpus else "slurm_cpu")
    if needs.gpus and "gres" not in options:
        options["gpus-per-node"] = str(needs.gpus)
    elif needs.gpus:
        options["gres"] = f"{options['gres']}:{needs.gpus}"
    exports = [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]
    executor = submitit.SlurmExecutor(jobs[0].folder / "slurm", max_num_timeout=REQUEUES)
    executor.update_parameters(
        job_name=jobs[0].folder.name,
        time=(minutes := _minutes(options.pop("time"))),
        nodes=len(jobs) if needs.together else 1,
        ntasks_per_node=1,
        cpus_per_task=(cpus := int(options.pop("cpus-per-task")) * max(1, needs.gpus)),
        signal_delay_s=WARNING_SECONDS,
        stderr_to_stdout=True,
        setup=exports,
        srun_args=["--kill-on-bad-exit=1", f"--cpus-per-task={cpus}"],  # since Slurm 22.05, not always inherited
        additional_parameters={"requeue": True, **options},
    )
    submitted = []
    try:
        with _outside_any_allocation(), executor.batch():
            submitted += [
                executor.submit(Task(group, minutes, needs.checkpoint))
                for group in ([jobs] if needs.together else [[j] for j in jobs])
            ]
        number = submitted[0].job_id.split("_")[0]
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"Slurm refused the job; check cmd.sh ({' '.join(str(error).split())})") from None
    log.info("Slurm job %s, with logs in %s", number, jobs[0].folder)
    try:
        _wait_for(number)
    except BaseException:
        subprocess.run(["scancel", number], check=False)
        raise


def site_options(variable: str) -> dict[str, Any]:
    """From sbatch's own long flags, as in `--partition=gpu --time=2-00:00:00 --exclusive`."""
    options: dict[str, Any] = {}
    for flag in shlex.split(os.environ.get(variable, "")):
        name, equals, value = flag.removeprefix("--").partition("=")
        if not flag.startswith("--") or name in ("array", "nodes", "ntasks", "ntasks-per-node", "output", "gpus"):
            raise UserError(f"cmd.sh: {variable} takes --name=value, and the run itself sets jobs and nodes: {flag}")
        options[name] = value if equals else True
    return options


@contextlib.contextmanager
def _outside_any_allocation() -> Iterator[None]:
    """Or our jobs would take on its shape. submitit's helper would drop SLURM_CONF and SBATCH_* as well."""
    inherited = [name for name in os.environ if name.startswith("SLURM_") and not name.startswith("SLURM_CONF")]
    hidden = {name: os.environ.pop(name) for name in inherited if "SLURM_JOB_ID" in inherited}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _minutes(limit: object) -> int:
    """Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    days, dash, clock = str(limit).rpartition("-")
    parts = clock.split(":")
    if len(parts) > 3 or not all(part.isdecimal() for part in (*parts, days or "0")):
        raise UserError(f"cmd.sh: --time={limit} is not a time that Slurm takes, such as 90 or 2-12:00:00")
    scales = (3600, 60, 1) if dash or len(parts) == 3 else (60, 1)
    return int(days or 0) * 1440 - (-sum(int(part) * scale for part, scale in zip(parts, scales, strict=False)) // 60)


def _wait_for(number: str) -> None:
    """By the queue itself, for a cluster need not keep accounts. A controller that does not answer is asked again."""
    pause = 0.5
    while True:
        time.sleep(pause := min(pause * 1.1, 30))
        queue = subprocess.run(
            ["squeue", "--noheader", "--format=%i", f"--jobs={number}"], capture_output=True, text=True, check=False
        )
        if "Invalid job id" in queue.stderr or (queue.returncode == 0 and not queue.stdout.strip()):
            return
