"""Stage 13: a copy of each model that is fit to share: with a card and its results, and without a person's voice."""

import logging
import shutil

from espnet_cot.files.atomic import write_text
from espnet_cot.files.records import write_json
from espnet_cot.files.stamps import STAMP
from espnet_cot.inference_settings import InferenceSettings
from espnet_cot.speechlm.description import VOICE, Description
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.report import LEGEND
from espnet_cot.stages.results import rows_of, scored, tables

log = logging.getLogger(__name__)

CARD = """\
---
library_name: espnet-cot
pipeline_tag: audio-to-audio
---

# {tag}

A spoken dialogue model, trained with espnet-cot on the chain `{chain}`.

    espnet-cot respond --model THIS_MODEL question.wav --out replies{voice}

{results}"""


def run(recipe: Recipe) -> None:
    for tag in recipe.systems:
        model, with_voice = products.model(tag), recipe.settings.pack.voice
        recipe.stamp(model)
        source, pairs = recipe.path(model), scored(recipe)
        own_sets = [set_name for other, set_name in pairs if other == tag]
        rows = rows_of(recipe, [pair for pair in pairs if pair[0] in (tag, products.CODEC) and pair[1] in own_sets])
        settings = {"voice": with_voice, "results": rows, "inference": InferenceSettings.read(source)}
        work = recipe.work(products.pack(tag), settings, as_it_is=model)
        if not recipe.needs_doing(work):
            continue
        with work.building() as folder:
            left_out = shutil.ignore_patterns(STAMP, *([] if with_voice else [VOICE]))
            shutil.copytree(source, folder, ignore=left_out, dirs_exist_ok=True)
            write_json(folder / "results.json", rows)
            card = CARD.format(
                tag=tag,
                chain=" > ".join(Description.read(source).chain.targets),
                voice="" if with_voice else " --voice prompt.wav",
                results=f"{LEGEND}\n{tables(rows)}" if rows else "It has not been scored.\n",
            )
            write_text(folder / "README.md", card)
