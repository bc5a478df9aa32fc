"""What a stage asks of a back end."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Needs:
    root: Path  # the recipe's folder
    gpus: int = 0  # for each job
    gpus_in_all: int = 0  # on this machine
    together: bool = False  # the jobs are the nodes of one training run
    checkpoint: Path | None = None  # from which they go on, if they keep one
