"""Stage 10: audio for each reply's first sample and for its most intelligible one, and for the codec floor."""

import logging
from pathlib import Path
from typing import Any

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record
from espnet_cot.models import inference_settings
from espnet_cot.pipeline.shards import read_records
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.catalog import responder_of
from espnet_cot.recipes.dialogue.responders.responder import Responder
from espnet_cot.recipes.dialogue.responders.speechlm import CodecResponder
from espnet_cot.recipes.dialogue.settings import Settings
from espnet_cot.recipes.dialogue.stages.tokenize import identity_of
from espnet_cot.reporting.names import CODEC
from espnet_cot.scoring.measures import measures_of

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    codec = {"codec": weights_digest(recipe.settings.units.model)}  # its decoder may change and leave the units alike
    for set_name in recipe.test_sets:
        for system in recipe.systems.values():
            decoded = artifacts.decoded(system.tag, set_name)
            recipe.require(decoded)
            spoken = [record for record in read_records(recipe.path(decoded)) if record["samples_truncated"]]
            spoken = [] if system.settings.test.texts_only else spoken
            rule = {"rule": "likeness"} if spoken and spoken[0]["spoken_text"] is None else {}
            plan = recipe.plan(
                artifacts.speech(system.tag, set_name), _selection(system.settings) | rule | codec, decoded
            )
            if recipe.needs_doing(plan):
                _run(responder_of(recipe, system, set_name), plan, spoken)
        data = artifacts.data(set_name)
        unspoken = {"texts_only": True} if recipe.settings.test.texts_only else {}
        plan = recipe.plan(artifacts.speech(CODEC, set_name), codec | unspoken, data, artifacts.units(set_name))
        if recipe.needs_doing(plan):
            replies = [
                {"id": each.id, "sample": each.reply.id, "spoken_text": each.reply.text}
                for each in read_exchanges(recipe.path(data))
                if not unspoken
            ]
            _run(CodecResponder(recipe, recipe.floor, set_name), plan, replies)


def _selection(settings: Settings) -> dict[str, Any]:
    if settings.select.by_judge:
        return {"select": settings.select, "judge": measures_of(settings.score)["judge"]}
    if settings.select.model == settings.score.judge:
        raise UserError("select.model must be a CTC model; for the paper's selection, set select.by_judge=true")
    if not (folder := Path(settings.select.model).expanduser()).exists():
        return {"select": settings.select}
    # A local one may be trained again, and a joint one be given other passes.
    passes = [path.read_text(encoding="utf-8") for path in folder.glob(inference_settings.FILE)]
    return {"select": settings.select, "weights": weights_digest(settings.select.model), "passes": passes}


def _run(source: Responder, plan: Plan, records: list[Record]) -> None:
    recipe, settings, set_name = source.recipe, source.system.settings, source.set_name
    if isinstance(source, CodecResponder) and not identity_of(recipe, set_name).settings.has_codec:
        log.info("These units have no codec, so there is no audio: only texts will be scored")
        records = []
    source.fetch()
    if has_choice := any(len(record.get("samples_truncated", ())) > 1 for record in records):
        measures_of(settings.score)["judge"].fetch() if settings.select.by_judge else fetch_model(settings.select.model)
    with plan.in_place():
        body = deferred("recipes.dialogue.jobs.synthesize:synthesize", settings, recipe.flags.ngpu, source, has_choice)
        recipe.run_shards(plan, body, records)
