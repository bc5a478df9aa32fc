"""In stage 5, for the base model: its recogniser's transcript of each turn that a chain listens to."""

import functools
from collections.abc import Sequence
from pathlib import Path

from espnet_cot.data.manifests import Utterance, audio_digest, read_exchanges, read_utterances
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.records import write_lines
from espnet_cot.files.stamps import Work
from espnet_cot.launch.shards import RECORDS, read_records
from espnet_cot.pretrained import fetch_model
from espnet_cot.speechlm.chain import DRAFT
from espnet_cot.speechlm.description import Parts
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.starting_point import parts_of
from espnet_cot.stages.turn_audio import levelled_turns

BATCH = 16


def make_drafts(recipe: Recipe, set_name: str) -> None:
    if not (parts := parts_of(recipe)) or not recipe.needs_doing(work := _work(recipe, set_name, parts)):
        return
    data = recipe.path(products.data(set_name))
    turns = read_utterances(data) if work.settings["replies"] else (each.turn for each in read_exchanges(data))
    fetch_model(parts.recogniser)
    with work.in_place():
        body = functools.partial(_transcribe, parts, data, recipe.flags.ngpu)
        recipe.run_shards(work, body, list({turn.id: turn for turn in turns}.values()), recipe.flags.nj)


def read_drafts(recipe: Recipe, set_name: str) -> dict[str, str]:
    return {record["id"]: record[DRAFT] for record in read_records(recipe.path(products.drafts(set_name)))}


def _work(recipe: Recipe, set_name: str, parts: Parts) -> Work:
    trained_on = (recipe.chains[name] for name in recipe.indexed if set_name in ("train", "dev"))
    settings = {
        "recogniser": [parts.recogniser, parts.recogniser_precision, weights_digest(parts.recogniser)],
        "replies": any(chain.examples == "turns" and DRAFT in chain.fields for chain in trained_on),
        "audio": audio_digest(recipe.path(products.data(set_name))),
    }
    return recipe.work(products.drafts(set_name), settings, products.data(set_name))


def _transcribe(parts: Parts, data: Path, ngpu: int, turns: Sequence[Utterance], folder: Path) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.recognisers.whisper import Whisper

    whisper = Whisper(parts.recogniser, pick_device(ngpu), parts.recogniser_precision)
    records = (
        {"id": turn.id, DRAFT: draft}
        for batch, clips in levelled_turns(data, turns, whisper.sample_rate, BATCH)
        for turn, draft in zip(batch, whisper.hear(clips), strict=True)
    )
    write_lines(folder / RECORDS, records)
