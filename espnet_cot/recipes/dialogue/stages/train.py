"""Stage 8: post-train each system on its chain."""

from espnet_cot.models.inference_settings import InferenceSettings, SelectSettings
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.phase import Phase
from espnet_cot.recipes.dialogue.recipe import Recipe


def run(recipe: Recipe) -> None:
    for tag, system in recipe.trained.items():
        settings = system.settings
        start = artifacts.PRETRAINED if recipe.pretrain_mix and system.entry.stage_7 else None
        Phase(recipe, artifacts.model(tag), settings.train, system.train_mix, [system.chain], start, system.name).run()
        if recipe.is_surveying:
            continue
        # Outside the stamp: changing how a model decodes does not make it another model.
        select = SelectSettings(model=settings.select.model)
        inference = InferenceSettings(
            decode=settings.decode, select=select, max_input_seconds=settings.turns.max_seconds
        )
        inference.write(recipe.path(artifacts.model(tag)))
