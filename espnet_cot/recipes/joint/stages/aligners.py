"""Stage 7: the models that align speech for the systems that only speak. All others align it themselves."""

import logging

from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.recipes.joint.stages.train import train_system

log = logging.getLogger(__name__)


def run(recipe: JointRecipe) -> None:
    for system in {each.tag: each for each in recipe.aligners.values()}.values():
        train_system(recipe, system)
    if not recipe.aligners:
        log.info("Nothing to do: each system aligns with its own CTC head as it trains")
