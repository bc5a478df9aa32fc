"""Stage 13: each dialogue model, fit to share."""

from pathlib import Path

from espnet_cot.files.markdown import escaped
from espnet_cot.files.privacy import shareable
from espnet_cot.files.records import Record
from espnet_cot.models.inference_settings import InferenceSettings
from espnet_cot.models.speechlm.base_conf import names_base
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.sequences.fields import VOICE
from espnet_cot.recipes.common.results.pack_files import Card, taken_along, voice_flag, write_packs
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.reporting.layout import DIALOGUE

USAGE = """\
A spoken dialogue model, trained with espnet-cot. Its chain makes {targets}.

    espnet-cot respond --model THIS_MODEL question.wav --out replies{voice}"""


def run(recipe: Recipe) -> None:
    write_packs(recipe, DIALOGUE, _finish)


def _finish(folder: Path, conf: Record) -> Card:
    description, inference = Description.read(folder), InferenceSettings.read(folder)
    description.renamed(lambda name, role: taken_along(name, folder, role)).write(folder)
    inference.renamed(lambda name, role: taken_along(name, folder, role)).write(folder)
    metadata = {"pipeline_tag": "audio-to-audio", "tags": ["spoken-dialogue"]}
    base = next(filter(None, map(conf.get("model", {}).get, ("init", "opuslm", "backbone"))), None)
    if names_base(base):
        base = conf["model"]["base"]["chat"]
    if base and shareable(base) == base and "/" in base:
        metadata["base_model"] = base
    chain = description.chain
    voice = voice_flag(folder, prompted=VOICE in chain.inputs and not description.parts)
    return Card(metadata, USAGE.format(targets=escaped(", then ".join(chain.targets)), voice=voice))
