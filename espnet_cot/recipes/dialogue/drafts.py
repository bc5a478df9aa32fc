"""In stage 5, for the base model: its recogniser's transcript of each turn that a chain listens to."""

import itertools
from collections.abc import Iterable, Iterator

from espnet_cot.accel.deferred import deferred
from espnet_cot.data.manifests import UNSPOKEN, audio_digest, read_exchanges, read_manifest, read_utterances
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import read_json
from espnet_cot.models.speechlm.description import Parts
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import DRAFT
from espnet_cot.pipeline.shards import read_records
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.starting_point import parts_of

RECOGNISER = {"recogniser", "recogniser_precision", "recogniser_beams"}
PHRASES = "phrases.json"
START_DRAFT = "start_draft"  # in a record: what the recogniser hears without the phrases that it is to learn


def make_drafts(recipe: Recipe, set_name: str) -> None:
    if not (parts := parts_of(recipe)):
        return
    data = recipe.path(artifacts.data(set_name))
    made_from = {"recogniser": parts.model_dump(include=RECOGNISER), "files": weights_digest(parts.recogniser)}
    made_from |= {"phrases": fingerprint(parts.phrases)} if parts.phrases else {}
    if set_name == "train" and recipe.settings.model.learn_phrases:
        _learn_phrases(recipe, parts, made_from)
    inputs = artifacts.data(set_name), *phrases_used(recipe)
    for of_replies, artifact in enumerate(drafts_for(set_name, (recipe.chains[name] for name in recipe.indexed))):
        plan = recipe.plan(artifact, made_from | {"audio": audio_digest(data), "learns": len(inputs) > 1}, *inputs)
        if recipe.needs_doing(plan):
            asked = {each.turn.id: each.turn for each in read_exchanges(data)}
            turns = (
                [turn for turn in read_utterances(data) if turn.id not in asked] if of_replies else [*asked.values()]
            )
            fetch_model(parts.recogniser)
            with plan.in_place():
                body = deferred("recipes.dialogue.jobs.drafts:transcribe", recipe, parts, data)
                recipe.run_shards(plan, body, turns, recipe.flags.nj)


def drafts_for(set_name: str, chains: Iterable[Chain]) -> list[Artifact]:
    """Those of the turns that only reply are apart, for only a chain that is trained on single turns needs them."""
    hears_replies = set_name in ("train", "dev") and any(
        c.examples == "turns" and DRAFT in c.all_fields for c in chains
    )
    return [artifacts.drafts(set_name), *[artifacts.drafts(f"{set_name}.replies")] * hears_replies]


def read_drafts(recipe: Recipe, set_name: str, chains: Iterable[Chain] = (), by: Parts | None = None) -> dict[str, str]:
    """For training or, if they are heard `by` a model that has learnt no new phrases, as that hears them."""
    start = parts_of(recipe) if by else None
    key = START_DRAFT if by and start and by.phrases == start.phrases else DRAFT
    records = (record for artifact in drafts_for(set_name, chains) for record in read_records(recipe.path(artifact)))
    return {record["id"]: record[key if key in record else DRAFT] for record in records}


def phrases_used(recipe: Recipe) -> list[Artifact]:
    return [artifacts.PHRASES] * recipe.settings.model.learn_phrases


def phrases_of(recipe: Recipe) -> dict[str, int]:
    return read_json(recipe.path(artifacts.PHRASES) / PHRASES)


def users_turns(recipe: Recipe) -> Iterator[list[str]]:
    """Of each conversation for training, spoken or only typed."""
    exchanges = read_exchanges(recipe.path(artifacts.data("train")))
    for _, conversation in itertools.groupby(exchanges, lambda exchange: exchange.turn.conversation):
        yield [exchange.turn.text for exchange in conversation]
    for corpus in _typed_corpora(recipe):
        for dialogue in read_manifest(recipe.path(corpus) / UNSPOKEN):
            yield [text for role, text in dialogue["turns"] if role == "user"]


def _typed_corpora(recipe: Recipe) -> list[Artifact]:
    return [artifacts.corpus(name) for name, corpus in recipe.settings.corpora.items() if corpus.kind == "dialogues"]


def _learn_phrases(recipe: Recipe, parts: Parts, made_from: object) -> None:
    plan = recipe.plan(artifacts.PHRASES, made_from, artifacts.data("train"), *_typed_corpora(recipe))
    if recipe.needs_doing(plan):
        with plan.building() as folder:
            deferred("recipes.dialogue.jobs.drafts:learn_phrases", recipe, parts)(folder)
