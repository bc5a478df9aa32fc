"""Stage 3: the three parts as one folder, which `model.parts.talker` can name."""

import logging

from espnet_cot.stages.talker.recipe import PACK, TalkerRecipe, part
from espnet_cot.stages.talker.train import read_lessons
from espnet_cot.talker.settings import PARTS, UNITS, WEIGHTS, TalkerDescription

log = logging.getLogger(__name__)


def run(recipe: TalkerRecipe) -> None:
    if not recipe.needs_doing(work := recipe.work(PACK, None, *map(part, PARTS))):
        return
    import torch
    from safetensors.torch import load_model

    from espnet_cot.talker.model import Talker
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
    with work.building() as folder:
        talker.save(folder)
    log.info("%.1f MB, in %s", (work.folder / WEIGHTS).stat().st_size / 1e6, work.folder)
