"""Before its first stage, a run makes sure that it is safe and can be right."""

import logging

from espnet_cot.console.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.pipeline.claims import Claim
from espnet_cot.pipeline.stamps import read_stamp, stored_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.requirements import require_all
from espnet_cot.recipes.common.results.reported import current_scores
from espnet_cot.recipes.driver.run import PACKING, SCORING, TRAINING, Run

log = logging.getLogger(__name__)


def check(run: Run, claim: Claim, first: int, last: int) -> None:
    stake(run, claim, alone=False)
    require_runnable(run, first, last)
    shared = range(first, min(last + 1, TRAINING))  # later stages write only their own systems' folders
    try:
        writes_shared = bool(shared) and (run.flags.force or any(run.survey(shared)))
    except UserError:  # the stage will say why
        writes_shared = True
    stake(run, claim, alone=writes_shared)
    run.flags.keep_as_last(run.overview.root)


def require_runnable(run: Run, first: int, last: int) -> None:
    for recipe in run.recipes_for(TRAINING) if last >= TRAINING else ():
        _require_free_tags(recipe)
    require_all((need for recipe in run.points for need in recipe.needs()), first, last)
    of_other_code = set()
    for finding in run.survey(range(1, min(first, _last_input(run, first) + 1))):
        if finding.fault:
            name = finding.plan.folder.relative_to(run.overview.root)
            raise UserError(f"{name} is out of date, for {finding.fault}; run from stage {finding.stage}")
        if (stamp := read_stamp(finding.plan.folder)) and stamp.code != finding.plan.code:
            of_other_code.add(finding.stage)
    if of_other_code:
        log.info("The code has changed since stage %d ran, and its work is used as it is", min(of_other_code))


def stake(run: Run, claim: Claim, *, alone: bool) -> None:
    tags = {
        recipe.path(folder).relative_to(recipe.root).parts[1]
        for recipe in run.points
        for system in recipe.systems.values()
        for folder in (artifacts.scores(system.tag, "test"), artifacts.model(system.owner.tag))
    }
    scoring = fingerprint(run.overview.settings.score.for_figures()) if tags else ""
    claim.stake(sorted(tags), scoring, run.overview.conf_digest, alone=alone)


def _last_input(run: Run, first: int) -> int:
    """The last stage whose work this run may use. A model with no scores that still hold is packed without any."""
    recipe = run.overview
    scores = {artifacts.scores(tag, name).name for tag in recipe.trained for name in recipe.test_sets}
    return TRAINING if first == PACKING and not scores & current_scores(recipe).keys() else SCORING


def _require_free_tags(recipe: BaseRecipe) -> None:
    for tag, system in {**recipe.systems, **recipe.trained}.items():
        stamp = stored_stamp(folder := recipe.path(artifacts.model(tag)))
        if stamp and (owner := stamp.notes.get("system", system.name)) != system.name and not recipe.flags.force:
            raise UserError(
                f"exp/{folder.parent.name} holds the trained system {owner}, and this run would put {system.name} "
                "there; choose another --tag, or replace it with --force"
            )
