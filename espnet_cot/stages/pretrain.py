"""Stage 7: pre-train on single tasks, so that each link of the chain is a task that the model knows."""

import logging

from espnet_cot.stages import products
from espnet_cot.stages.phase import Phase
from espnet_cot.stages.recipe import Recipe

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    if not recipe.pretrain_mix:
        log.info(
            "Skipped: %s",
            "starting from a SpeechLM"
            if recipe.settings.model.starts_from_speechlm
            else "conf asks for no pre-training",
        )
        return
    Phase(recipe, products.PRETRAINED, recipe.settings.pretrain, recipe.pretrain_mix, [*recipe.pretrain_mix]).run()
