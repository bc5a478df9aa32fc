"""Running calls as numbered jobs, wherever cmd.sh says."""

import logging
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.pipeline.launch.job import TICKET, Call, Job, ticket_in
from espnet_cot.pipeline.launch.kaldi import run_in_queue
from espnet_cot.pipeline.launch.local import run_locally, slots
from espnet_cot.pipeline.launch.needs import Needs
from espnet_cot.pipeline.launch.ranks import Node, free_port
from espnet_cot.pipeline.launch.slurm import run_on_slurm

log = logging.getLogger(__name__)

LOGS = "exp/log"
FILE_DELAY = 70.0  # seconds
BACKENDS: dict[str, Callable[[Sequence[Job], Needs, Mapping[str, str]], None]] = {
    "local": run_locally,
    "slurm": run_on_slurm,
    "queue": run_in_queue,
}


@dataclass(frozen=True)
class Launcher:
    root: Path  # the recipe's folder
    backend: str = "local"
    ngpu: int = 0

    @property
    def without_gpus(self) -> "Launcher":
        return replace(self, ngpu=0)

    def run(self, artifact: Path, calls: Mapping[int, Call]) -> None:
        """Each call as the job of that number, on one GPU if the run has any. They are named for what they make."""
        needs = Needs(self.root, min(self.ngpu, 1), self.ngpu)
        self._launch({self._job(artifact, number): call for number, call in calls.items()}, needs)

    def run_on_ranks(self, artifact: Path, call: Call, nodes: int, ranks: int, checkpoint: Path | None = None) -> None:
        """One call under torchrun, with `ranks` on each node."""
        jobs = [self._job(artifact, number) for number in range(1, nodes + 1)]
        needs = Needs(self.root, self.ngpu, self.ngpu, nodes * ranks > 1, checkpoint)
        if not needs.together:
            self._launch({jobs[0]: call}, needs)
            return
        port = free_port() if self.backend == "local" else 0
        log.info("On %d ranks; to follow it: tail -f %s", nodes * ranks, jobs[0].log)
        self._launch({job: Node(call, job, nodes, ranks, port) for job in jobs}, needs)

    def wait_to_see(self, written: Callable[[], bool]) -> None:
        """A network file system may take a minute to show this machine what another has written."""
        deadline = time.monotonic() + FILE_DELAY
        while self.backend != "local" and not written() and time.monotonic() < deadline:
            time.sleep(0.5)

    def _job(self, artifact: Path, number: int) -> Job:
        name = ".".join(artifact.relative_to(self.root).parts[1:])
        return Job(self.root / LOGS / re.sub(r"[^\w.+-]", "_", name).replace("JOB", "Job"), number)

    def _launch(self, calls: Mapping[Job, Call], needs: Needs) -> None:
        if not calls:
            return
        with ticket_in(self.root / LOGS) as ticket:
            for job, call in calls.items():
                job.prepare(call)
            if self.backend == "local" and not needs.together and slots(len(calls), needs) == 1:
                for job, call in calls.items():
                    job.run_here(call)
            else:
                # Stages fetch their models first, for a compute node often has no network.
                offline = {} if self.backend == "local" else {"HF_HUB_OFFLINE": "1"}
                BACKENDS[self.backend](list(calls), needs, {TICKET: str(ticket), **offline})
                self.wait_to_see(lambda: all(job.has_ended for job in calls))
        # The first node to fail has the cause.
        if failed := sorted((job for job in calls if job.failure), key=lambda job: job.ended_at):
            others = f" (and {len(failed) - 1} more jobs)" if len(failed) > 1 else ""
            raise UserError(f"job {failed[0].number} failed{others}: {failed[0].failure}; see {failed[0].log}")
