"""Stage 8: train each system on its tasks."""

from espnet_cot.accel.deferred import deferred
from espnet_cot.models.inference_settings import FILE, JointInferenceSettings
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.training_run import run_training
from espnet_cot.recipes.joint.recipe import JointRecipe, System
from espnet_cot.recipes.joint.stages.index import training_inputs


def run(recipe: JointRecipe) -> None:
    for system in recipe.trained.values():
        train_system(recipe, system)


def train_system(recipe: JointRecipe, system: System) -> None:
    settings, aligner = system.settings, recipe.aligners.get(system.tag)
    made_from = {"model": settings.model, "pairing": settings.pairing, "phase": settings.train.for_weights()}
    inputs = training_inputs(recipe) + ([artifacts.model(aligner.tag)] if aligner else [])
    if recipe.needs_doing(plan := recipe.plan(artifacts.model(system.tag), made_from, *inputs), is_a_model=True):
        if settings.vocoder.model:  # now, and not after days of training
            deferred("models.joint.vocoder:require_fit")(settings.vocoder.model, settings.mel)
        train = deferred("recipes.joint.jobs.train:run_loop", recipe, system)
        save = deferred("recipes.joint.jobs.train:save", recipe, system)
        run_training(recipe, plan, train, save, system.name, keep_optimizer=settings.train.keep_optimizer)
    if not recipe.is_surveying and not (plan.folder / FILE).is_file():  # until stage 9 has chosen the passes
        JointInferenceSettings(decode=settings.decode, vocoder=settings.vocoder).write(plan.folder)
