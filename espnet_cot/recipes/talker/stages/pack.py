"""Stage 3: the three parts as one folder, which `model.base.talker` can name."""

import logging

from espnet_cot.accel.deferred import deferred
from espnet_cot.models.talker.settings import PARTS, WEIGHTS
from espnet_cot.recipes.talker.recipe import PACK, TalkerRecipe, part

log = logging.getLogger(__name__)


def run(recipe: TalkerRecipe) -> None:
    if recipe.needs_doing(plan := recipe.plan(PACK, None, *map(part, PARTS))):
        recipe.run_job(plan, deferred("recipes.talker.jobs.pack:assemble", recipe))
        log.info("%.1f MB, in %s", (plan.folder / WEIGHTS).stat().st_size / 1e6, plan.folder)
