"""The optional step of stage 3 that gives turns their case and punctuation."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from espnet_cot.console.progress import in_batches
from espnet_cot.data.manifests import Exchange, turns_of
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import write_lines
from espnet_cot.pipeline.shards import RECORDS, read_records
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
            recipe.run_shards(plan, functools.partial(_restore, model, flags.ngpu), texts, flags.nj)
    forms = dict(zip(texts, (record["text"] for record in read_records(plan.folder)), strict=True))
    new = {turn.id: replace(turn, text=forms[turn.text]) for turn in turns}
    return [Exchange(exchange.id, new[exchange.turn.id], new[exchange.reply.id]) for exchange in exchanges]


def _restore(model: str, ngpu: int, texts: Sequence[str], folder: Path) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.corpora.punctuation import Restorer

    restorer = Restorer(model, pick_device(ngpu))
    write_lines(
        folder / RECORDS,
        ({"text": text} for batch in in_batches(texts, 32, "turns") for text in restorer.restore(batch)),
    )
