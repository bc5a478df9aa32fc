"""Stage 5: each turn's speech as units, stored once, and for the base model as a recogniser's draft too."""

from dataclasses import replace
from typing import TYPE_CHECKING

from espnet_cot.accel.deferred import deferred
from espnet_cot.config.loading import Layer, build
from espnet_cot.data.manifests import audio_digest, read_utterances
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.espnet import locate_checkpoint
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import read_versioned
from espnet_cot.pipeline.stamps import shards_in
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.drafts import make_drafts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.units.settings import TokenizerIdentity
from espnet_cot.units.store import FORMAT, UnitStore

if TYPE_CHECKING:
    from espnet_cot.units.tokenizer import SpeechTokenizer


IDENTITY = "tokenizer.json"


def run(recipe: Recipe) -> None:
    settings, flags = recipe.settings.units, recipe.flags
    for set_name in recipe.sets:
        data = artifacts.data(set_name)
        recipe.require(data)
        made_from: dict[str, object] = {"units": settings, "audio": audio_digest(recipe.path(data))}
        made_from["files"] = [weights_digest(settings.model), settings.ssl and weights_digest(settings.ssl.model)]
        centroids = [artifacts.CENTROIDS] if settings.ssl else []
        plan = recipe.plan(artifacts.units(set_name), made_from, data, *centroids)
        if recipe.needs_doing(plan):
            turns = list(read_utterances(recipe.path(data)))
            with plan.in_place():
                # Shards depend on the stretches of audio alone, so mending a transcript tokenizes nothing.
                spans = [(turn.id, turn.recording, turn.channel, turn.start, turn.end) for turn in turns]
                shards = replace(plan, settings=fingerprint(plan.settings, spans), inputs=plan.inputs[1:])
                body = deferred("recipes.dialogue.jobs.tokenize:encode", recipe, recipe.path(data))
                fetch_tokenizer(recipe)
                recipe.run_shards(shards, body, turns, flags.nj)
        make_drafts(recipe, set_name)


def identity_of(recipe: Recipe, set_name: str) -> TokenizerIdentity:
    recipe.require(artifacts.units(set_name))
    path = shards_in(recipe.path(artifacts.units(set_name)))[0] / IDENTITY
    return build(TokenizerIdentity, [Layer(str(path), read_versioned(path, FORMAT))])


def fetch_tokenizer(recipe: Recipe) -> None:
    units = recipe.settings.units
    models = [(units.model, units.kind)] * units.has_codec + (
        [(units.ssl.model, units.ssl.library)] if units.ssl else []
    )
    for name, kind in models:
        locate_checkpoint(name) if kind == "espnet" else fetch_model(name)


def load_tokenizer_of(recipe: Recipe, set_name: str, device: str) -> "SpeechTokenizer":
    load = deferred("units.catalog:load_identified")
    return load(identity_of(recipe, set_name), device, recipe.path(artifacts.CENTROIDS))


def open_units(recipe: Recipe, set_name: str) -> UnitStore:
    return UnitStore(shards_in(recipe.path(artifacts.units(set_name))))
