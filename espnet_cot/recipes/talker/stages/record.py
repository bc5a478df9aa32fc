"""Stage 1: each teacher says its script. The audio is not kept: only its units, timing and pitch."""

from espnet_cot.accel.deferred import deferred
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.models.external.piper import locate_voice
from espnet_cot.models.talker.settings import UNITS
from espnet_cot.recipes.talker.recipe import SETS, TalkerRecipe, lessons
from espnet_cot.recipes.talker.script import read_sentences, script

DEV_EVERY = 40  # sentences


def run(recipe: TalkerRecipe) -> None:
    settings = recipe.conf.lessons
    sentences = read_sentences(settings.source)
    pools = {"dev": sentences[::DEV_EVERY], "train": [each for n, each in enumerate(sentences) if n % DEV_EVERY]}
    for number, (voice, model) in enumerate(settings.voices.items()):
        for set_name in SETS:
            lines = pools[set_name][number :: len(settings.voices)] or pools[set_name]
            texts = script(lines, settings.utterances[set_name], f"{voice} {set_name}")
            made_from = {"voice": model, "noise": [settings.noise, settings.timing_noise], "texts": texts}
            if recipe.needs_doing(plan := recipe.plan(lessons(voice, set_name), made_from)):
                locate_voice(model)
                fetch_model(UNITS.model)
                with plan.in_place():
                    body = deferred("recipes.talker.jobs.record:record_lessons", settings, model)
                    recipe.run_shards(plan, body, list(enumerate(texts)), recipe.flags.nj, on_gpus=False)
