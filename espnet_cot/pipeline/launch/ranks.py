"""A call on every rank of a torchrun group. Each node is one job."""

import os
import socket
from dataclasses import dataclass

from espnet_cot.pipeline.launch.job import PARENT, Call, Job


@dataclass(frozen=True)
class Node:
    """Called as a job, it starts torchrun. That starts the same job for each rank, where it makes the call."""

    call: Call
    job: Job
    nodes: int
    ranks: int  # on this node
    port: int  # where all nodes are on one machine

    def __call__(self) -> None:
        if "LOCAL_RANK" in os.environ:
            self.call()
            return
        from torch.distributed.run import main as torchrun

        os.environ[PARENT] = str(os.getpid())
        host, port = self._meeting_place()
        group = {"nnodes": self.nodes, "nproc-per-node": self.ranks, "node-rank": self.job.number - 1}
        options = group | {"master-addr": host, "master-port": port}
        torchrun([*(f"--{name}={value}" for name, value in options.items()), "--no-python", *self.job.command])

    def _meeting_place(self) -> tuple[str, int]:
        if self.port:
            return "127.0.0.1", self.port
        if self.nodes == 1:
            return "127.0.0.1", free_port()
        from submitit import JobEnvironment

        slurm = JobEnvironment()
        return slurm.hostnames[0], 20_000 + int(os.environ["SLURM_JOB_ID"]) % 10_000


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
