"""The optional step of stage 3 that gives turns their case and punctuation."""

from dataclasses import replace

from espnet_cot.accel.deferred import deferred
from espnet_cot.data.manifests import Exchange, turns_of
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe


def restored(recipe: Recipe, set_name: str, exchanges: list[Exchange]) -> list[Exchange]:
    model, flags = recipe.settings.turns.restore_with, recipe.flags
    if model is None:
        return exchanges
    turns = turns_of(exchanges)
    texts = sorted({turn.text for turn in turns}, key=lambda text: (len(text), text))  # like lengths batch well
    plan = recipe.plan(artifacts.restored(set_name), [model, weights_digest(model), fingerprint(texts)])
    if recipe.needs_doing(plan):
        with plan.in_place():
            fetch_model(model)
            body = deferred("recipes.dialogue.jobs.restoring:restore", model, flags.ngpu)
            recipe.run_shards(plan, body, texts, flags.nj)
    forms = dict(zip(texts, (record["text"] for record in read_records(plan.folder)), strict=True))
    new = {turn.id: replace(turn, text=forms[turn.text]) for turn in turns}
    return [Exchange(exchange.id, new[exchange.turn.id], new[exchange.reply.id]) for exchange in exchanges]
