"""A system's scores on a set: when they must be made again, and how they are stored."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from espnet_cot.data.manifests import Exchange
from espnet_cot.files.digests import file_digest, weights_digest
from espnet_cot.files.records import read_versioned, write_json, write_lines
from espnet_cot.models.speechlm.sequences.fields import TRANSCRIPT
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.gathering import EXCHANGES, FORMAT, SCORES
from espnet_cot.recipes.common.results.measuring import Measurements
from espnet_cot.recipes.common.systems import BaseSystem
from espnet_cot.reporting.results import About
from espnet_cot.scoring.figures import Figures, Output, Unavailable
from espnet_cot.scoring.measures import measures_of


def scoring_to_do(
    recipe: BaseRecipe,
    measurements: Measurements,
    system: BaseSystem[Any, Any],
    set_name: str,
    inputs: Sequence[Artifact],
    rivals: Sequence[str] = (),
    local_code: Sequence[Path] = (),
) -> Plan | None:
    """Finished scores are made again when a model that they lacked can be had."""
    settings = recipe.settings.score
    made_from = {
        "score": settings.for_figures(),
        "files": [weights_digest(measure.model) for measure in measures_of(settings).values()],
        "local_code": [file_digest(file) for file in local_code],
        "shown": [system.name, system.entry.group, system.against, *rivals],
    }
    scored = artifacts.data(set_name), artifacts.speech(system.tag, set_name), *inputs
    plan = recipe.plan(artifacts.scores(system.tag, set_name), made_from, *scored)
    if not recipe.is_surveying and plan.done and _lacks_what_can_be_had(plan, measurements):
        return plan
    return plan if recipe.needs_doing(plan) else None


def _lacks_what_can_be_had(plan: Plan, measurements: Measurements) -> bool:
    for name in read_versioned(plan.folder / SCORES, FORMAT)["unavailable"]:
        try:
            measurements.require(name)
        except Unavailable:
            continue
        return True
    return False


def write_scores(
    recipe: BaseRecipe, plan: Plan, about: About, pairs: Iterable[tuple[Exchange, Output]], figures: Figures
) -> None:
    records = (
        {
            "id": exchange.id,
            "conversation": exchange.turn.conversation,
            "subset": exchange.turn.custom.get("subset"),
            "texts": {TRANSCRIPT: output.given_transcript, **output.texts},
            "spoken_text": output.spoken_text,
            "audio": {part: path.relative_to(recipe.root).as_posix() for part, path in output.audio.items()},
            "heard": {part: heard[index] for part, heard in figures.heard.items()},
            "ratios": {metric: ratios[index] for metric, ratios in figures.ratios.items()},
        }
        for index, (exchange, output) in enumerate(pairs)
    )
    lacking = {"not_computed": figures.not_computed, "unavailable": sorted(figures.unavailable)}
    with plan.building() as folder:
        write_json(folder / SCORES, {"format": FORMAT, "about": asdict(about), **lacking})
        write_lines(folder / EXCHANGES, records)
