"""Running one stage of a recipe, for each point of the run."""

import contextlib
import logging
import os
from collections.abc import Iterator

from filelock import FileLock, Timeout

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.pipeline.claims import claim_on
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.reported import note_reported, require_unedited, set_aside_outdated
from espnet_cot.recipes.driver.checks import check, stake
from espnet_cot.recipes.driver.dry_run import dry_run
from espnet_cot.recipes.driver.run import TRAINING, Run

log = logging.getLogger(__name__)

STAGES_IN_TURN = 10  # from here on, runs take turns, for all write the floor and the tables


def run_stage(flags: Flags, name: str) -> None:
    run = Run(flags)
    if name not in run.steps:
        raise UserError(f"no stage {name}; there are {', '.join(run.steps)}")
    number, overview, last = run.steps.index(name), run.overview, min(flags.stop_stage, len(run.steps) - 1)
    first = number or max(flags.stage, 1)
    if flags.dry_run:
        dry_run(run, first, number or last)
        return
    with claim_on(overview.root, flags.claim) as claim:
        # A stage checks too when it is called alone, or conf has been edited since the run began.
        if number == 0 or claim.checked_conf != overview.conf_digest:
            check(run, claim, first, max(number, last))
        if number == 0:
            return
        if number >= TRAINING:
            stake(run, claim, alone=False)
        with _in_turn(overview) if number >= STAGES_IN_TURN else contextlib.nullcontext():
            _run_points(run, number)


def _run_points(run: Run, stage: int) -> None:
    recipes, attempt = run.recipes_for(stage), os.urandom(6).hex()
    require_unedited(run.overview, stage)
    try:
        for recipe in recipes:
            recipe.forced = {stage: attempt} if run.flags.force else {}
            if len(recipes) > 1:
                log.info("With %s:", ", ".join(change.label for change in recipe.flags.point) or "the first seed")
            run.run(recipe, stage)
        if run.steps[stage] == "score":  # once every point is scored alike
            deferred("recipes.common.results.gathering:write_results")(run.overview)
        note_reported(run.overview, stage)
    finally:
        run.overview.has_made_something = any(recipe.has_made_something for recipe in recipes)
        set_aside_outdated(run.overview)


@contextlib.contextmanager
def _in_turn(recipe: BaseRecipe) -> Iterator[None]:
    lock = FileLock(recipe.root / "exp/.lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another run to finish its stage")
        held = lock.acquire()
    with held:
        yield
