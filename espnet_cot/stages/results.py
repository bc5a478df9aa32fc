"""Gathering every system's scores, of this run or an earlier one, into `exp/results.json`."""

import functools
import logging
from typing import TYPE_CHECKING

from espnet_cot.errors import UserError
from espnet_cot.files.records import read_lines, read_versioned, write_json
from espnet_cot.files.stamps import read_stamp
from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.reporting.results import About, Results, Scored
from espnet_cot.scoring.settings import JointScoreSettings, JudgeSettings
from espnet_cot.stages import products
from espnet_cot.stages.workshop import Workshop

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import TextMetrics

log = logging.getLogger(__name__)

SCORES = "scores.json"
EXCHANGES = "exchanges.jsonl"
FORMAT = 2


def gather(recipe: Workshop) -> Results:
    """The scores that still describe their data and model, and that were all scored alike."""
    scored, order = [], [*recipe.settings.systems]
    for folder in sorted(recipe.root.glob("exp/*/scores/[!.]*")):
        tag, set_name = folder.parents[1].name, folder.name
        try:
            stamp = recipe.require(products.scores(tag, set_name))
        except UserError as error:
            log.info("Leaving %s on %s out of the results: %s", tag, set_name, error)
            continue
        if (stamp.settings["score"], stamp.code) != _latest_scoring(recipe, set_name):
            if tag in recipe.systems and set_name in recipe.test_sets:
                raise UserError(f"{folder} was not scored as the others are: run stage 11 again")
            log.info("Leaving %s on %s out of the results, until stage 11 scores it as the others are", tag, set_name)
            continue
        summary = read_versioned(folder / SCORES, FORMAT)
        scored.append(
            Scored(About(**summary["about"]), set_name, summary["not_computed"], read_lines(folder / EXCHANGES))
        )
    scored.sort(
        key=lambda s: (
            s.about.tag == recipe.floor.tag,
            s.about.group != MAIN_GROUP,
            [*order, s.about.name].index(s.about.name),
        )
    )
    return Results(scored, recipe.settings.score.resamples)


def write_results(recipe: Workshop) -> Results:
    if recipe.is_surveying:
        return Results([], 0)
    results = gather(recipe)
    write_json(recipe.root / "exp/results.json", results.rows)
    write_json(recipe.root / "exp/comparisons.json", results.comparisons)
    return results


def text_metrics(settings: JudgeSettings) -> "TextMetrics":
    """Of what the judge hears."""
    whole_words = settings.spelled_but if isinstance(settings, JointScoreSettings) else None
    return _text_metrics(settings.judge, settings.judge_library, None if whole_words is None else tuple(whole_words))


@functools.lru_cache(maxsize=1)
def _text_metrics(judge: str, library: str, whole_words: tuple[str, ...] | None) -> "TextMetrics":
    from espnet_cot.recognisers.whisper import spellings_of
    from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics
    from espnet_cot.scoring.spelled import Speller

    if whole_words is not None:
        return TextMetrics(None, Speller(whole_words))
    spellings = spellings_of(judge, library)
    # The paper's judge goes with the paper's normaliser.
    return TextMetrics(spellings) if library == "openai-whisper" else TextMetrics(None, SpokenNormaliser(spellings))


def _latest_scoring(recipe: Workshop, set_name: str) -> object:
    """Every run of stage 11 scores the floor. Scores that lack a setting of today's are of an older format."""
    stamp = read_stamp(recipe.path(products.scores(recipe.floor.tag, set_name)))
    is_usable = stamp and stamp.settings["score"].keys() >= type(recipe.settings.score)().for_figures().keys()
    return (stamp.settings["score"], stamp.code) if stamp and is_usable else None
