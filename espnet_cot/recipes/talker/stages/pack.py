"""Stage 3: the three parts as one folder, which `model.base.talker` can name."""

import logging

from safetensors.torch import load_model

from espnet_cot.models.talker.settings import PARTS, UNITS, WEIGHTS, TalkerDescription
from espnet_cot.recipes.talker.recipe import PACK, TalkerRecipe, part
from espnet_cot.recipes.talker.stages.train import read_lessons

log = logging.getLogger(__name__)


def run(recipe: TalkerRecipe) -> None:
    if not recipe.needs_doing(plan := recipe.plan(PACK, None, *map(part, PARTS))):
        return
    import torch

    from espnet_cot.models.talker.model import Talker
    from espnet_cot.units.tokenizer import identify
    from espnet_cot.units.transformers_codecs import Mimi

    codec, voices = Mimi(UNITS, "cpu"), list(recipe.conf.lessons.voices)
    talker = Talker(TalkerDescription(shape=recipe.conf.shape, speech_tokenizer=identify(codec, UNITS), voices=voices))
    for name in PARTS:
        load_model(getattr(talker, name), recipe.path(part(name)) / WEIGHTS)
    talker.latents, sets = read_lessons(recipe, codec.codebooks.vectors)
    for number in range(len(voices)):
        own = torch.cat([lesson.timed.latents for lesson in sets["train"] if lesson.voice == number])
        talker.signatures[number] = talker.eval().signature(own)
    with plan.building() as folder:
        talker.save(folder)
    log.info("%.1f MB, in %s", (plan.folder / WEIGHTS).stat().st_size / 1e6, plan.folder)
