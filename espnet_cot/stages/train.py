"""Stage 8: post-train each system on its chain."""

from espnet_cot.inference_settings import InferenceSettings
from espnet_cot.stages import products
from espnet_cot.stages.phase import Phase
from espnet_cot.stages.recipe import Recipe


def run(recipe: Recipe) -> None:
    settings, start = recipe.settings, products.PRETRAINED if recipe.pretrain_mix else None
    inference = InferenceSettings(
        decode=settings.decode, select=settings.select, max_input_seconds=settings.turns.max_seconds
    )
    for tag, system in recipe.systems.items():
        Phase(recipe, products.model(tag), settings.train, recipe.train_mix(system), [system], start).run()
        # Outside the stamp: changing how a model decodes does not make it another model.
        inference.write(recipe.path(products.model(tag)))
