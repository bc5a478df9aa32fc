"""Stage 12: the tables and the pages, with each exchange's real turn and reply to listen to."""

import functools

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.models.speechlm.sequences.fields import REPLY
from espnet_cot.pipeline.shards import read_records
from espnet_cot.pipeline.stamps import stored_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.results.report_files import write_report
from espnet_cot.recipes.dialogue.clips import corpus_clips
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.reporting.layout import DIALOGUE, Originals


def run(recipe: Recipe) -> None:
    originals, supplied = functools.partial(_originals, recipe), functools.partial(_supplied, recipe)
    write_report(recipe, DIALOGUE, originals, supplied_by=supplied)


def _supplied(recipe: Recipe, tag: str, set_name: str) -> dict[str, set[str]] | None:
    """By what was made, for an outside system is often named on one command line alone."""
    stamp = stored_stamp(folder := recipe.path(artifacts.decoded(tag, set_name)))
    if not stamp or "wavs" not in stamp.settings:
        return None
    records, supplied = read_records(folder), {}
    if stamp.settings["texts"]:
        supplied["text"] = {record["id"] for record in records if record["texts"][REPLY]["raw"]}
    if stamp.settings["wavs"]:
        supplied["audio"] = {record["id"] for record in records if record["files"]}
    return supplied


def _originals(recipe: Recipe, set_name: str) -> Originals:
    exchanges, clips = read_exchanges(recipe.path(artifacts.data(set_name))), corpus_clips(recipe, set_name)
    return Originals(exchanges, clips, lambda tag: read_records(recipe.path(artifacts.decoded(tag, set_name))))
