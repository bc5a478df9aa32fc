"""Stage 5: the log-mel of all that is trained on, stored once."""

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import audio_digest, read_utterances
from espnet_cot.files.digests import files_digest
from espnet_cot.files.search import AUDIO_SUFFIXES
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.recipe import PLAIN_SPEECH, TRAINING_SETS, JointRecipe, mels


def run(recipe: JointRecipe) -> None:
    settings, jobs = recipe.settings, recipe.flags.nj
    for set_name in TRAINING_SETS:
        recipe.require(data := artifacts.data(set_name))
        plan = recipe.plan(mels(set_name), {"mel": settings.mel, "audio": audio_digest(recipe.path(data))}, data)
        if recipe.needs_doing(plan):
            with plan.in_place():
                body = deferred("recipes.joint.jobs.log_mel:of_utterances", settings.mel, recipe.path(data))
                recipe.run_shards(plan, body, list(read_utterances(recipe.path(data))), jobs, on_gpus=False)
    if not settings.plain_speech:
        return
    files = [file for file in recipe.files_named(settings.plain_speech) if file.suffix.lower() in AUDIO_SUFFIXES]
    if not files:
        raise UserError(f"plain_speech: holds no file that ends in {', '.join(sorted(AUDIO_SUFFIXES))}")
    longest = settings.utterances.max_seconds
    plan = recipe.plan(PLAIN_SPEECH, {"mel": settings.mel, "audio": files_digest(files), "longest": longest})
    if recipe.needs_doing(plan):
        with plan.in_place():
            body = deferred("recipes.joint.jobs.log_mel:of_files", settings.mel, longest)
            recipe.run_shards(plan, body, list(enumerate(files)), jobs, on_gpus=False)
