"""Stage 4: the characters of the training transcripts."""

import logging

from espnet_cot.data.manifests import read_utterances
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.models.joint.alphabet import Alphabet
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.recipe import JointRecipe

log = logging.getLogger(__name__)

FILE = "alphabet.json"
FORMAT = 1


def run(recipe: JointRecipe) -> None:
    data = artifacts.data("train")
    if recipe.needs_doing(plan := recipe.plan(artifacts.TEXT, None, data)):
        characters = Alphabet.of(each.text for each in read_utterances(recipe.path(data))).characters
        with plan.building() as folder:
            write_json(folder / FILE, {"format": FORMAT, "characters": characters})
        log.info("%d characters: %r", len(characters), characters[:200])


def alphabet_of(recipe: JointRecipe) -> Alphabet:
    return Alphabet(read_versioned(recipe.path(artifacts.TEXT) / FILE, FORMAT)["characters"])
