"""Stage 8: train each system on its tasks."""

import functools
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.models.inference_settings import FILE, JointInferenceSettings
from espnet_cot.models.joint.datasets import JointDataset
from espnet_cot.models.joint.description import Description
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.training_run import run_training
from espnet_cot.recipes.joint.recipe import JointRecipe, System
from espnet_cot.recipes.joint.stages.alphabet import alphabet_of
from espnet_cot.recipes.joint.stages.index import load_examples, training_inputs

if TYPE_CHECKING:
    from espnet_cot.models.joint.folder import JointBundle
    from espnet_cot.training.checkpoints import Progress
    from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)


def run(recipe: JointRecipe) -> None:
    for system in recipe.trained.values():
        train_system(recipe, system)


def train_system(recipe: JointRecipe, system: System) -> None:
    settings, aligner = system.settings, recipe.aligners.get(system.tag)
    made_from = {"model": settings.model, "pairing": settings.pairing, "phase": settings.train.for_weights()}
    inputs = training_inputs(recipe) + ([artifacts.model(aligner.tag)] if aligner else [])
    if recipe.needs_doing(plan := recipe.plan(artifacts.model(system.tag), made_from, *inputs), is_a_model=True):
        if settings.vocoder.model:
            from espnet_cot.models.joint.vocoder import require_fit

            require_fit(settings.vocoder.model, settings.mel)  # now, and not after days of training
        train, save = functools.partial(_train, recipe, system), functools.partial(_save, recipe, system)
        run_training(recipe, plan, train, save, system.name)
    if not recipe.is_surveying and not (plan.folder / FILE).is_file():  # until stage 9 has chosen the passes
        JointInferenceSettings(decode=settings.decode, vocoder=settings.vocoder).write(plan.folder)


def _train(recipe: JointRecipe, system: System, folder: Path, device: str, ranks: "Ranks") -> "Progress":
    from espnet_cot.accel.devices import count_parameters
    from espnet_cot.models.joint.folder import JointBundle
    from espnet_cot.models.joint.task import JointTask
    from espnet_cot.training.loop import train

    examples, settings = load_examples(recipe, "train", system.settings.pairing), system.settings.train
    bundle, aligner = _starting_model(recipe, system, examples), None
    if other := recipe.aligners.get(system.tag):
        aligner = JointBundle.load(recipe.path(artifacts.model(other.tag)), device)
    task = JointTask(bundle, examples, load_examples(recipe, "dev"), settings, aligner)
    if ranks.rank == 0:
        counts = len(examples.paired), len(examples.speech), len(examples.text)
        log.info("%d paired utterances, %d of speech alone and %d of text alone", *counts)
        millions = count_parameters(bundle.network) / 1e6
        log.info("%.1fM parameters, %d batches an epoch, in %s", millions, len(task.schedule.epoch(0)), folder)
    return train(bundle.network, task, settings, folder, device, ranks)


def _save(recipe: JointRecipe, system: System, run_folder: Path, folder: Path, _: "Progress") -> None:
    from espnet_cot.training.checkpoints import load_kept_weights

    bundle = _starting_model(recipe, system, load_examples(recipe, "train", system.settings.pairing))
    load_kept_weights(run_folder, bundle.network)
    bundle.save(folder)


def _starting_model(recipe: JointRecipe, system: System, examples: JointDataset) -> "JointBundle":
    import torch

    from espnet_cot.models.joint.folder import JointBundle

    settings = system.settings
    voice = examples.typical_voice() if "tts" in settings.train.tasks else None
    description = Description(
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
    bundle.network.mel_mean, bundle.network.mel_scale = map(torch.from_numpy, examples.statistics())
    return bundle
