"""In stage 5, for the base model: its recogniser's transcript of each turn that a chain listens to."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from espnet_cot.data.manifests import Utterance, audio_digest, read_exchanges, read_utterances
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import write_lines
from espnet_cot.models.speechlm.description import Parts
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import DRAFT
from espnet_cot.pipeline.shards import RECORDS, read_records
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import levelled_turns
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.starting_point import parts_of

BATCH = 16
RECOGNISER = {"recogniser", "recogniser_precision", "recogniser_beams"}


def make_drafts(recipe: Recipe, set_name: str) -> None:
    if not (parts := parts_of(recipe)):
        return
    data = recipe.path(artifacts.data(set_name))
    made_from = {"recogniser": parts.model_dump(include=RECOGNISER), "files": weights_digest(parts.recogniser)}
    for of_replies, artifact in enumerate(drafts_for(set_name, (recipe.chains[name] for name in recipe.indexed))):
        plan = recipe.plan(artifact, made_from | {"audio": audio_digest(data)}, artifacts.data(set_name))
        if recipe.needs_doing(plan):
            asked = {each.turn.id: each.turn for each in read_exchanges(data)}
            turns = (
                [turn for turn in read_utterances(data) if turn.id not in asked] if of_replies else [*asked.values()]
            )
            fetch_model(parts.recogniser)
            with plan.in_place():
                body = functools.partial(_transcribe, parts, data, recipe.flags.ngpu)
                recipe.run_shards(plan, body, turns, recipe.flags.nj)


def drafts_for(set_name: str, chains: Iterable[Chain]) -> list[Artifact]:
    """Those of the turns that only reply are apart, for only a chain that is trained on single turns needs them."""
    hears_replies = set_name in ("train", "dev") and any(
        c.examples == "turns" and DRAFT in c.all_fields for c in chains
    )
    return [artifacts.drafts(set_name), *[artifacts.drafts(f"{set_name}.replies")] * hears_replies]


def read_drafts(recipe: Recipe, set_name: str, chains: Iterable[Chain] = ()) -> dict[str, str]:
    records = (record for artifact in drafts_for(set_name, chains) for record in read_records(recipe.path(artifact)))
    return {record["id"]: record[DRAFT] for record in records}


def _transcribe(parts: Parts, data: Path, ngpu: int, turns: Sequence[Utterance], folder: Path) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.models.external.whisper import Whisper

    whisper = Whisper(parts.recogniser, pick_device(ngpu), parts.recogniser_precision, parts.recogniser_beams)
    records = (
        {"id": turn.id, DRAFT: draft}
        for batch, clips in levelled_turns(data, turns, whisper.sample_rate, BATCH)
        for turn, draft in zip(batch, whisper.hear(clips), strict=True)
    )
    write_lines(folder / RECORDS, records)
