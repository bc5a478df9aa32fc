"""Running one stage of a recipe. Before the first, `check` makes sure that the run is safe and can be right."""

import contextlib
import importlib
import logging
import os
import tempfile
from collections.abc import Iterator

from filelock import FileLock, Timeout

from espnet_cot.console.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.pipeline.claims import CLAIMS, Claim
from espnet_cot.pipeline.stamps import read_stamp, stored_stamp
from espnet_cot.pipeline.survey import Finding
from espnet_cot.pipeline.workspace import Missing
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.recipe import SHARED_STAGES, BaseRecipe
from espnet_cot.recipes.common.requirements import require_all
from espnet_cot.recipes.common.results.reported import (
    current_scores,
    note_reported,
    require_unedited,
    set_aside_outdated,
)
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.recipes.talker.recipe import TalkerRecipe

log = logging.getLogger(__name__)

TEMPLATES: dict[str, type[BaseRecipe]] = {"cot1": Recipe, "joint1": JointRecipe, "talker1": TalkerRecipe}
OWN_STAGES = 8  # from here on, a run writes only its own systems' folders, but for the next
STAGES_IN_TURN = 10  # from here on, runs take turns, for all write the floor and the tables
SCORING, PACKING = 11, 13


def run_stage(flags: Flags, name: str) -> None:
    if flags.template not in TEMPLATES:
        raise UserError(f"no template {flags.template}; there are {', '.join(TEMPLATES)}")
    names = _steps(TEMPLATES[flags.template])
    if name not in names:
        raise UserError(f"no stage {name}; there are {', '.join(names)}")
    recipe, number = TEMPLATES[flags.template](flags), names.index(name)
    with _claim(recipe) as claim:
        if number == 0:
            _check(recipe, claim, max(flags.stage, 1), min(flags.stop_stage, len(names) - 1))
            return
        if claim.checked_conf != recipe.conf_digest:  # it is called alone, or conf has been edited since the run began
            _check(recipe, claim, number, max(number, min(flags.stop_stage, len(names) - 1)))
        if number >= OWN_STAGES:
            _stake(recipe, claim, alone=False)
        if flags.force:
            recipe.forced = {number: os.urandom(6).hex()}
        with _in_turn(recipe) if number >= STAGES_IN_TURN else contextlib.nullcontext():
            require_unedited(recipe, number)
            try:
                _run(recipe, number)
                note_reported(recipe, number)
            finally:
                set_aside_outdated(recipe)


def _steps(template: type[BaseRecipe]) -> tuple[str, ...]:
    """By stage number, with what begins and ends a run."""
    return ("check", *template.stages, *["summary"] * ("score" in template.stages))


def _run(recipe: BaseRecipe, number: int) -> None:
    recipe.stage, name = number, _steps(type(recipe))[number]
    package = f"{__package__}.common" if name in SHARED_STAGES else recipe.__module__.removesuffix(".recipe")
    importlib.import_module(f"{package}.stages.{name}").run(recipe)


def _check(recipe: BaseRecipe, claim: Claim, first: int, last: int) -> None:
    _stake(recipe, claim, alone=False)
    _require_own_tags(recipe, last)
    require_all(recipe.needs(), first, last)
    of_other_code = set()
    for finding in _survey(recipe, range(1, min(first, _last_input(recipe, first) + 1))):
        if finding.fault:
            name = finding.plan.folder.relative_to(recipe.root)
            raise UserError(f"{name} is out of date, for {finding.fault}; run from stage {finding.stage}")
        if (stamp := read_stamp(finding.plan.folder)) and stamp.code != finding.plan.code:
            of_other_code.add(finding.stage)
    if of_other_code:
        log.info("The code has changed since stage %d ran, and its work is used as it is", min(of_other_code))
    shared = range(first, min(last + 1, OWN_STAGES))
    try:
        writes_shared = bool(shared) and (recipe.flags.force or any(_survey(recipe, shared)))
    except UserError:  # the stage will say why
        writes_shared = True
    _stake(recipe, claim, alone=writes_shared)


def _last_input(recipe: BaseRecipe, first: int) -> int:
    """The last stage whose work this run may use. A model with no scores that still hold is packed without any."""
    scores = {artifacts.scores(tag, name).name for tag in recipe.trained for name in recipe.test_sets}
    return OWN_STAGES if first == PACKING and not scores & current_scores(recipe).keys() else SCORING


def _survey(recipe: BaseRecipe, stages: range) -> Iterator[Finding]:
    """What these stages would do. One that cannot say, for its inputs have been deleted, is passed by."""
    for number in stages:
        recipe.is_surveying, recipe.findings = True, []
        logging.disable(logging.WARNING)
        try:
            _run(recipe, number)
        except UserError as error:
            if not isinstance(error, Missing) and not any(each.fault for each in recipe.findings):
                raise
        finally:
            recipe.is_surveying = False
            logging.disable(logging.NOTSET)
        yield from recipe.findings


def _require_own_tags(recipe: BaseRecipe, last: int) -> None:
    for tag, system in {**recipe.systems, **recipe.trained}.items() if last >= OWN_STAGES else ():
        stamp = stored_stamp(recipe.path(artifacts.model(tag)))
        if stamp and (owner := stamp.notes.get("system", system.name)) != system.name and not recipe.flags.force:
            raise UserError(
                f"exp/{tag} holds the trained system {owner}, and this run would put {system.name} there; "
                "choose another --tag, or replace it with --force"
            )


def _stake(recipe: BaseRecipe, claim: Claim, *, alone: bool) -> None:
    tags = {each.tag for system in recipe.systems.values() for each in (system, system.owner)}
    scoring = fingerprint(recipe.settings.score.for_figures()) if tags else ""
    claim.stake(sorted(tags), scoring, recipe.conf_digest, alone=alone)


@contextlib.contextmanager
def _claim(recipe: BaseRecipe) -> Iterator[Claim]:
    """run.sh's or, for a stage that is called alone, one of its own."""
    if recipe.flags.claim is not None:
        yield Claim(recipe.root, recipe.flags.claim)
        return
    (recipe.root / CLAIMS).mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=recipe.root / CLAIMS, prefix=f"{os.uname().nodename}.{os.getpid()}.") as file:
        yield Claim(recipe.root, file.fileno())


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
