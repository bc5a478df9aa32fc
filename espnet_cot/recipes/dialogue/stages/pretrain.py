"""Stage 7: pre-train on single tasks, so that each link of the chain is a task that the model knows."""

import logging

from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.phase import Phase
from espnet_cot.recipes.dialogue.recipe import Recipe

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
    Phase(recipe, artifacts.PRETRAINED, recipe.settings.pretrain, recipe.pretrain_mix, [*recipe.pretrain_mix]).run()
