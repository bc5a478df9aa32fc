"""What run.sh was told."""

import functools
import json
import operator
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.config.loading import override_layer
from espnet_cot.console.errors import UserError
from espnet_cot.files.privacy import LOCAL_PATH, PLACEHOLDER, shareable
from espnet_cot.files.records import read_json, write_json
from espnet_cot.pipeline.launch.launcher import BACKENDS
from espnet_cot.recipes.common.points import Point

LAST_RUN = "exp/.last_run.json"  # for `status`
DECIDE_THE_WORK = ("configs", "overrides", "systems", "test_sets", "tag", "template", "seeds", "sweep")
CONFIGS = {
    "corpus_config": "conf/corpus.yaml",
    "train_config": "conf/train.yaml",
    "inference_config": "conf/decode.yaml",
}


@dataclass(frozen=True)
class Flags:
    recipe_dir: Path
    configs: list[str]
    overrides: list[str]
    systems: list[str] | None  # None: the template's own
    test_sets: list[str]  # none: every set but train and dev
    tag: str | None = None
    stage: int = 1  # the first of this run
    stop_stage: int = 13
    force: bool = False
    claim: int | None = None  # the descriptor of the file that run.sh holds
    nj: int = 1
    inference_nj: int = 1
    ngpu: int = 0
    num_nodes: int = 1
    cmd_backend: str = "local"
    template: str = "cot1"
    seeds: int = 1
    sweep: Sequence[str] = ()
    dry_run: bool = False
    point: Point = ()  # of the sweep and the seeds, the one that a recipe stands for

    @property
    def command(self) -> str:
        """The run.sh line that gives these results, less the flags that only say when, where and in how many jobs."""
        configs = zip(CONFIGS.items(), self.configs, strict=False)
        flags = [
            (f"--{flag}", PLACEHOLDER if LOCAL_PATH.match(name) else name)
            for (flag, usual), name in configs
            if name != usual
        ]
        flags += [("--systems", " ".join(self.systems))] if self.systems else []
        flags += [("--test_sets", " ".join(self.test_sets))] * bool(self.test_sets)
        flags += [("--tag", self.tag or "")] * (self.tag is not None)
        flags += [("--ngpu", str(self.ngpu))] * bool(self.ngpu)
        flags += [("--set", _shareable_override(each)) for each in self.overrides]
        flags += [("--sweep", _shareable_sweep(each)) for each in self.sweep]
        flags += [("--seeds", str(self.seeds))] * (self.seeds > 1)
        return shlex.join(["./run.sh", *(" ".join(word.split()) for pair in flags for word in pair)])

    def keep_as_last(self, root: Path) -> None:
        write_json(root / LAST_RUN, {name: getattr(self, name) for name in DECIDE_THE_WORK})

    @classmethod
    def last(cls, root: Path) -> "Flags | None":
        return cls(root, **read_json(root / LAST_RUN)) if (root / LAST_RUN).is_file() else None

    def check(self) -> None:
        if self.systems == []:
            raise UserError("--systems needs at least one name")
        if min(self.nj, self.inference_nj, self.num_nodes, self.seeds) < 1 or self.ngpu < 0:
            raise UserError("--nj, --inference_nj, --num_nodes and --seeds must be at least 1, and --ngpu at least 0")
        if self.num_nodes > 1 and self.cmd_backend == "queue":
            raise UserError("--num_nodes: queue.pl cannot train on several nodes; use one node, or Slurm")
        if self.cmd_backend not in BACKENDS:
            raise UserError(f"cmd.sh: unknown cmd_backend {self.cmd_backend}; choose from {', '.join(BACKENDS)}")


def _shareable_sweep(sweep: str) -> str:
    key, _, listed = sweep.partition("=")
    values = _shareable_override(f"{key}=[{listed}]").partition("=")[2]
    return f"{key}={values[1:-1]}"


def _shareable_override(assignment: str) -> str:
    typed, key = override_layer(assignment).values, assignment.partition("=")[0].strip()
    if (masked := shareable(typed)) == typed:
        return assignment
    return f"{key}={json.dumps(functools.reduce(operator.getitem, key.split('.'), masked))}"
