"""In stage 5, for the base model: its recogniser's transcript of each turn that a chain listens to."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from espnet_cot.data.manifests import Utterance, audio_digest, read_exchanges, read_utterances
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.records import write_lines
from espnet_cot.files.workspace import Product
from espnet_cot.launch.shards import RECORDS, read_records
from espnet_cot.pretrained import fetch_model
from espnet_cot.speechlm.chain import DRAFT, Chain
from espnet_cot.speechlm.description import Parts
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.starting_point import parts_of
from espnet_cot.stages.turn_audio import levelled_turns

BATCH = 16
RECOGNISER = {"recogniser", "recogniser_precision", "recogniser_beams"}


def make_drafts(recipe: Recipe, set_name: str) -> None:
    if not (parts := parts_of(recipe)):
        return
    data = recipe.path(products.data(set_name))
    made_from = {"recogniser": parts.model_dump(include=RECOGNISER), "files": weights_digest(parts.recogniser)}
    for of_replies, product in enumerate(drafts_for(set_name, (recipe.chains[name] for name in recipe.indexed))):
        work = recipe.work(product, made_from | {"audio": audio_digest(data)}, products.data(set_name))
        if recipe.needs_doing(work):
            asked = {each.turn.id: each.turn for each in read_exchanges(data)}
            turns = (
                [turn for turn in read_utterances(data) if turn.id not in asked] if of_replies else [*asked.values()]
            )
            fetch_model(parts.recogniser)
            with work.in_place():
                body = functools.partial(_transcribe, parts, data, recipe.flags.ngpu)
                recipe.run_shards(work, body, turns, recipe.flags.nj)


def drafts_for(set_name: str, chains: Iterable[Chain]) -> list[Product]:
    """Those of the turns that only reply are apart, for only a chain that is trained on single turns needs them."""
    hears_replies = set_name in ("train", "dev") and any(c.examples == "turns" and DRAFT in c.fields for c in chains)
    return [products.drafts(set_name), *[products.drafts(f"{set_name}.replies")] * hears_replies]


def read_drafts(recipe: Recipe, set_name: str, chains: Iterable[Chain] = ()) -> dict[str, str]:
    records = (record for product in drafts_for(set_name, chains) for record in read_records(recipe.path(product)))
    return {record["id"]: record[DRAFT] for record in records}


def _transcribe(parts: Parts, data: Path, ngpu: int, turns: Sequence[Utterance], folder: Path) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.recognisers.whisper import Whisper

    whisper = Whisper(parts.recogniser, pick_device(ngpu), parts.recogniser_precision, parts.recogniser_beams)
    records = (
        {"id": turn.id, DRAFT: draft}
        for batch, clips in levelled_turns(data, turns, whisper.sample_rate, BATCH)
        for turn, draft in zip(batch, whisper.hear(clips), strict=True)
    )
    write_lines(folder / RECORDS, records)
