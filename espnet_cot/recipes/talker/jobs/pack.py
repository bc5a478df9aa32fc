"""The trained parts, put together, with each voice's signature."""

from pathlib import Path

import torch
from safetensors.torch import load_model

from espnet_cot.models.talker.model import Talker
from espnet_cot.models.talker.settings import PARTS, UNITS, WEIGHTS, TalkerDescription
from espnet_cot.recipes.talker.jobs.train import read_lessons
from espnet_cot.recipes.talker.recipe import TalkerRecipe, part
from espnet_cot.units.tokenizer import identify
from espnet_cot.units.transformers_codecs import Mimi


def assemble(recipe: TalkerRecipe, folder: Path) -> None:
    codec, voices = Mimi(UNITS, "cpu"), list(recipe.conf.lessons.voices)
    talker = Talker(TalkerDescription(shape=recipe.conf.shape, speech_tokenizer=identify(codec, UNITS), voices=voices))
    for name in PARTS:
        load_model(getattr(talker, name), recipe.path(part(name)) / WEIGHTS)
    talker.latents, sets = read_lessons(recipe, codec.codebooks.vectors)
    for number in range(len(voices)):
        latents = torch.cat([lesson.timed.latents for lesson in sets["train"] if lesson.voice == number])
        talker.signatures[number] = talker.eval().signature(latents)
    talker.save(folder)
