"""Stage 12: the tables and the pages, with each exchange's real turn and reply to listen to."""

import functools
from typing import TYPE_CHECKING

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.results.report_files import write_report
from espnet_cot.recipes.dialogue.clips import corpus_clips
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.reporting.layout import DIALOGUE

if TYPE_CHECKING:
    from espnet_cot.reporting.page import Originals


def run(recipe: Recipe) -> None:
    write_report(recipe, DIALOGUE, functools.partial(_originals, recipe))


def _originals(recipe: Recipe, set_name: str) -> "Originals":
    from espnet_cot.reporting.page import Originals

    exchanges, clips = read_exchanges(recipe.path(artifacts.data(set_name))), corpus_clips(recipe, set_name)
    return Originals(exchanges, clips, lambda tag: read_records(recipe.path(artifacts.decoded(tag, set_name))))
