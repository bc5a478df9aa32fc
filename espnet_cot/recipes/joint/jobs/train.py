"""Training a system: the model that it starts from, its loop, and the folder that it leaves."""

import functools
import logging
from pathlib import Path

import torch

from espnet_cot.accel.devices import count_parameters
from espnet_cot.models.joint.datasets import JointDataset
from espnet_cot.models.joint.description import JointDescription
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.task import JointTask
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.jobs.dev_examples import decode_dev_examples
from espnet_cot.recipes.joint.recipe import JointRecipe, System
from espnet_cot.recipes.joint.stages.alphabet import alphabet_of
from espnet_cot.recipes.joint.stages.index import load_examples
from espnet_cot.training.checkpoints import Progress, load_kept_weights
from espnet_cot.training.loop import train
from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)


def run_loop(recipe: JointRecipe, system: System, folder: Path, device: str, ranks: Ranks) -> Progress:
    examples, settings = load_examples(recipe, "train", system.settings.pairing), system.settings.train
    bundle, aligner = _starting_model(recipe, system, examples), None
    if other := recipe.aligners.get(system.tag):
        aligner = JointBundle.load(recipe.path(artifacts.model(other.tag)), device)
    dev = load_examples(recipe, "dev")
    task = JointTask(bundle, examples, dev, settings, aligner)
    if ranks.rank == 0:
        counts = len(examples.paired), len(examples.speech), len(examples.text)
        log.info("%d paired utterances, %d of speech alone and %d of text alone", *counts)
        millions = count_parameters(bundle.model) / 1e6
        log.info("%.1fM parameters, %d batches an epoch, in %s", millions, len(task.schedule.epoch(0)), folder)
    return train(
        bundle.model, task, settings, folder, device, ranks, functools.partial(decode_dev_examples, bundle, dev)
    )


def save(recipe: JointRecipe, system: System, run_folder: Path, folder: Path, _: Progress) -> None:
    bundle = _starting_model(recipe, system, load_examples(recipe, "train", system.settings.pairing))
    load_kept_weights(run_folder, bundle.model)
    bundle.save(folder)


def _starting_model(recipe: JointRecipe, system: System, examples: JointDataset) -> JointBundle:

    settings = system.settings
    voice = examples.typical_voice() if "tts" in settings.train.tasks else None
    description = JointDescription(
        mel=settings.mel,
        network=settings.model,
        characters=(characters := alphabet_of(recipe).characters),
        unspoken="".join(sorted({*characters} - {" "}.union(*(each.text for each in examples.paired)))),
        tasks=settings.train.tasks,
        prompted=voice is not None,
        longest_frames=max(each.frames for each in examples.paired),
        longest_text=max(len(each.text) for each in examples.paired),
    )
    torch.manual_seed(settings.train.seed)
    bundle = JointBundle.create(description)
    bundle.voice = voice
    bundle.model.mel_mean, bundle.model.mel_scale = map(torch.from_numpy, examples.statistics())
    return bundle
