"""A system's scores on a set: when they must be made again, and how they are stored."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from espnet_cot.data.manifests import Exchange
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.records import read_versioned, write_json, write_lines
from espnet_cot.files.stamps import Work
from espnet_cot.files.workspace import Product
from espnet_cot.reporting.results import About
from espnet_cot.scoring.figures import Figures, Output, Unavailable
from espnet_cot.scoring.measures import measures_of
from espnet_cot.stages import products
from espnet_cot.stages.measuring import Measurements
from espnet_cot.stages.results import EXCHANGES, FORMAT, SCORES
from espnet_cot.stages.roster import Member
from espnet_cot.stages.workshop import Workshop


def scoring_to_do(
    recipe: Workshop,
    measurements: Measurements,
    system: Member[Any, Any],
    set_name: str,
    inputs: Sequence[Product],
    rivals: Sequence[str] = (),
) -> Work | None:
    """Finished scores are made again when a model that they lacked can be had."""
    settings = recipe.settings.score
    made_from = {
        "score": settings.for_figures(),
        "files": [weights_digest(measure.model) for measure in measures_of(settings).values()],
        "shown": [system.name, system.entry.group, system.against, *rivals],
    }
    own = products.data(set_name), products.speech(system.tag, set_name), *inputs
    work = recipe.work(products.scores(system.tag, set_name), made_from, *own)
    if not recipe.is_surveying and work.done and _lacks_what_can_be_had(work, measurements):
        return work
    return work if recipe.needs_doing(work) else None


def _lacks_what_can_be_had(work: Work, measurements: Measurements) -> bool:
    for name in read_versioned(work.folder / SCORES, FORMAT)["unavailable"]:
        try:
            measurements.require(name)
        except Unavailable:
            continue
        return True
    return False


def write_scores(
    recipe: Workshop, work: Work, about: About, pairs: Iterable[tuple[Exchange, Output]], figures: Figures
) -> None:
    records = (
        {
            "id": exchange.id,
            "conversation": exchange.turn.conversation,
            "subset": exchange.turn.custom.get("subset"),
            "texts": {"transcript": output.given_transcript, **output.texts},
            "spoken_text": output.spoken_text,
            "audio": {part: path.relative_to(recipe.root).as_posix() for part, path in output.audio.items()},
            "heard": {part: heard[index] for part, heard in figures.heard.items()},
            "ratios": {metric: ratios[index] for metric, ratios in figures.ratios.items()},
        }
        for index, (exchange, output) in enumerate(pairs)
    )
    lacking = {"not_computed": figures.not_computed, "unavailable": sorted(figures.unavailable)}
    with work.building() as folder:
        write_json(folder / SCORES, {"format": FORMAT, "about": asdict(about), **lacking})
        write_lines(folder / EXCHANGES, records)
