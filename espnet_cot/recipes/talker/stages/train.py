"""Stage 2: the speller learns the dictionary; the aligner and the synthesizer learn the lessons."""

from espnet_cot.accel.deferred import deferred
from espnet_cot.models.talker.settings import PARTS
from espnet_cot.recipes.common.training_run import run_training
from espnet_cot.recipes.talker.recipe import SETS, TalkerRecipe, lessons, part

SHAPES = {"speller": {"speller"}, "aligner": {"aligner"}, "synthesizer": {"encoder", "prosody", "decoder"}}


def run(recipe: TalkerRecipe) -> None:
    conf = recipe.conf
    for name in PARTS:
        taught = [lessons(voice, each) for voice in conf.lessons.voices for each in SETS] if name != "speller" else []
        made_from = {"shape": conf.shape.model_dump(include=SHAPES[name]), "train": conf.train[name].for_weights()}
        if recipe.needs_doing(plan := recipe.plan(part(name), made_from, *taught), is_a_model=True):
            train = deferred("recipes.talker.jobs.train:run_loop", recipe, name)
            save = deferred("recipes.talker.jobs.train:save")
            run_training(recipe, plan, train, save, name, keep_optimizer=conf.train[name].keep_optimizer)
