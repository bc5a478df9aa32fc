"""Training a tiny model, in this process or on each rank of a group."""

import json
import os

import torch
from torch.distributed.tensor import DTensor

from espnet_cot.models.joint.settings import TrainSettings
from espnet_cot.models.joint.task import JointTask
from espnet_cot.models.speechlm.network.lora import add_adapters
from espnet_cot.models.speechlm.settings import NoiseSettings, PhaseSettings
from espnet_cot.training.loop import train
from espnet_cot.training.ranks import process_group
from tests.tiny_joint import random_examples, tiny_bundle
from tests.tiny_model import CHAINS, make_bundle, make_examples, make_task

NOISE = NoiseSettings(user_codes=0.2, reply_frames=0.2)
# A batch of `text` has no use for the speech head, and short ones hold a single example, which cannot be shared.
USUAL = {
    "max_steps": 6,
    "batch_rows": 60,
    "eval_every": 3,
    "save_every": 3,
    "warmup_steps": 2,
    "keep": "last",
    "precision": "float32",
    "noise": NOISE,
}


class Stop(Exception):
    pass


def train_each(runs):
    """By folder: the changes to the settings, and a step at which to stop short."""
    with process_group("cpu") as ranks:
        for folder, (changes, stop) in runs.items():
            settings, bundle = PhaseSettings(**USUAL | changes), make_bundle("depth_mean")
            if settings.lora:
                add_adapters(bundle.model, settings.lora)
            task = make_task(
                bundle, settings, make_examples(7), make_examples(3, seed=1), [CHAINS["cot"], CHAINS["text"]]
            )
            task.train_batch = _stopping(task.train_batch, folder, stop)
            try:
                train(bundle.model, task, settings, folder, "cpu", ranks)
            except Stop:
                continue
            weights = list(bundle.model.parameters())
            held = sum((w.to_local() if isinstance(w, DTensor) else w).numel() for w in weights)
            facts = {
                "ranks": ranks.count,
                "held": held / sum(map(torch.numel, weights)),
                "node": os.environ.get("GROUP_RANK"),
            }
            (folder / f"rank{ranks.rank}.json").write_text(json.dumps(facts))


def train_joint(folder, parallel):
    """With no dropout, which differs by how a batch is shared."""
    changes = {"batch_rows": 120, "parallel": parallel}
    settings = TrainSettings(**{key: value for key, value in USUAL.items() if key != "noise"} | changes)
    bundle, examples = tiny_bundle(), random_examples()
    with process_group("cpu") as ranks:
        train(bundle.model, JointTask(bundle, examples, examples, settings, None), settings, folder, "cpu", ranks)


def _stopping(train_batch, folder, stop):
    def until_saved(*arguments):
        if stop and (folder / "checkpoint.pt").exists():
            raise Stop
        return train_batch(*arguments)

    return until_saved
