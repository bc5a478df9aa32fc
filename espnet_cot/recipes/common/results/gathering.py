"""Gathering every system's scores, of this run or an earlier one, into `exp/results.json`."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.files.point_names import POINT, SEED, plain_name, point_order, without_seed
from espnet_cot.files.records import read_lines, read_versioned, write_json
from espnet_cot.pipeline.stamps import Stamp, read_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.provenance import making_but_for_seeds
from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.reporting.results import About, Results, Scored
from espnet_cot.scoring.settings import JointScoreSettings, JudgeSettings

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import TextMetrics

log = logging.getLogger(__name__)

SCORES = "scores.json"
EXCHANGES = "exchanges.jsonl"
FORMAT = 2


def gather(recipe: BaseRecipe) -> Results:
    """The scores that still describe their data and model, and that were all scored alike."""
    recipe, scored, order = recipe.overview, [], [*recipe.settings.systems]
    folders = sorted(
        recipe.root.glob("exp/*/scores/[!.]*"), key=lambda folder: _place(folder.parents[1].name, folder.name)
    )
    tags, first_seeds = {folder.parents[1].name for folder in folders}, dict[tuple[str, str], object]()
    for folder in folders:
        tag, set_name = folder.parents[1].name, folder.name
        try:
            stamp = recipe.require(artifacts.scores(tag, set_name))
        except UserError as error:
            log.info("Leaving %s on %s out of the results: %s", tag, set_name, error)
            continue
        if _scoring_of(stamp) != _latest_scoring(recipe, set_name):
            if tag in recipe.systems and set_name in recipe.test_sets:
                raise UserError(f"{folder} was not scored as the others are: run stage 11 again")
            log.info("Leaving %s on %s out of the results, until stage 11 scores it as the others are", tag, set_name)
            continue
        if without_seed(tag) != tag or f"{tag}{POINT}{SEED}2" in tags:
            made = making_but_for_seeds(recipe, artifacts.scores(tag, set_name).name)
            if first_seeds.setdefault((without_seed(tag), set_name), made) != made:
                log.warning("Warning: %s is left out, for its first seed has other settings, data or code", tag)
                continue
        summary = read_versioned(folder / SCORES, FORMAT)
        about = _at_its_point(About(**summary["about"]), tag, tags)
        scored.append(Scored(about, set_name, summary["not_computed"], read_lines(folder / EXCHANGES)))
    scored.sort(
        key=lambda s: (
            s.about.is_floor,
            s.about.group != MAIN_GROUP,
            [*order, s.about.name].index(s.about.name),
        )
    )
    return Results(scored, recipe.settings.score.resamples)


def _place(tag: str, set_name: str) -> tuple[object, ...]:
    return plain_name(tag), point_order(without_seed(tag)), point_order(tag), set_name


def _at_its_point(about: About, tag: str, tags: Collection[str]) -> About:
    """A point's system is tested against the same point's others, where they have folders of their own."""
    point = without_seed(tag).removeprefix(about.tag)
    others = {other: other + point * (other + point in tags) for other in (about.against, *about.rivals) if other}
    return replace(
        about, tag=tag, against=others.get(about.against or ""), rivals=[*map(others.__getitem__, about.rivals)]
    )


def write_results(recipe: BaseRecipe) -> Results:
    results = gather(recipe)
    write_json(recipe.root / "exp/results.json", results.rows)
    write_json(recipe.root / "exp/comparisons.json", results.comparisons)
    return results


def text_metrics(settings: JudgeSettings) -> "TextMetrics":
    """Of what the judge hears."""
    whole_words = settings.spelled_but if isinstance(settings, JointScoreSettings) else None
    metrics_for = deferred("scoring.of_judge:metrics_for")
    return metrics_for(settings.judge, settings.judge_library, None if whole_words is None else tuple(whole_words))


def _scoring_of(stamp: Stamp) -> object:
    return stamp.code, *(stamp.settings.get(part) for part in ("score", "files", "local_code"))


def _latest_scoring(recipe: BaseRecipe, set_name: str) -> object:
    """Every run of stage 11 scores the floor. Scores that lack a setting of today's are of an older format."""
    stamp = read_stamp(recipe.path(artifacts.scores(recipe.floor.tag, set_name)))
    is_usable = stamp and stamp.settings["score"].keys() >= type(recipe.settings.score)().for_figures().keys()
    return _scoring_of(stamp) if stamp and is_usable else None
