"""Before the first stage: making the recipe has checked every setting."""

from espnet_cot.stages.talker.recipe import TalkerRecipe


def run(recipe: TalkerRecipe) -> None:
    """Its stages are few, and each says for itself what it finds outdated."""
