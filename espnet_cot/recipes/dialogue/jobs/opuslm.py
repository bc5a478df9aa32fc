"""An OpusLM checkpoint, converted into a model folder."""

from pathlib import Path

from espnet_cot.models.speechlm.opuslm import import_opuslm
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.units.catalog import load_tokenizer
from espnet_cot.units.tokenizer import identify


def convert(recipe: Recipe, config: Path, weights: Path, folder: Path) -> None:
    units, centroids = recipe.settings.units, recipe.path(artifacts.CENTROIDS)
    identity = identify(load_tokenizer(units, "cpu", centroids), units)
    import_opuslm(config, weights, identity, recipe.load_chain("cot")).save(folder, centroids)
