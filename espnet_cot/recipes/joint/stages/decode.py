"""Stage 10: each test utterance transcribed and its text spoken, and its recording passed through the vocoder."""

from espnet_cot.accel.deferred import deferred
from espnet_cot.data.manifests import audio_digest, read_utterances
from espnet_cot.data.marks import require_unseen
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.generation import Passes, generate, generation_settings
from espnet_cot.recipes.joint.recipe import JointRecipe, choice
from espnet_cot.recipes.joint.stages.passes import read_choice


def run(recipe: JointRecipe) -> None:
    settings = recipe.settings
    for set_name in recipe.test_sets:
        recipe.require(data := artifacts.data(set_name))
        audio = {"audio": audio_digest(recipe.path(data))}
        for tag, system in recipe.systems.items():
            require_unseen(recipe.path(artifacts.model(system.owner.tag)), recipe.path(data))
            inputs = artifacts.model(system.owner.tag), choice(tag), data
            plan = recipe.plan(artifacts.speech(tag, set_name), generation_settings(system.settings) | audio, *inputs)
            if recipe.needs_doing(plan):
                chosen = read_choice(recipe, tag)["chosen"]
                passes = Passes(*([chosen[task]] if task in chosen else [] for task in ("stt", "tts")))
                generate(recipe, system, plan, set_name, passes)
        made_from = {
            "mel": settings.mel,
            "vocoder": settings.vocoder,
            "weights": weights_digest(settings.vocoder.model),
        }
        if recipe.needs_doing(
            plan := recipe.plan(artifacts.speech(recipe.floor.tag, set_name), made_from | audio, data)
        ):
            if settings.vocoder.model:
                fetch_model(settings.vocoder.model)
            with plan.in_place():
                body = deferred("recipes.joint.jobs.vocode:vocode", settings, recipe.path(data), recipe.flags.ngpu)
                recipe.run_shards(plan, body, list(read_utterances(recipe.path(data))))
