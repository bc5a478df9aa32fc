"""Stage 5: each turn's speech as units, stored once."""

import functools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.config.loading import Layer, build
from espnet_cot.data.manifests import Utterance, audio_digest, read_utterances
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.files.stamps import Work
from espnet_cot.launch.shards import shards_in
from espnet_cot.pretrained import fetch_model
from espnet_cot.progress import in_batches
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings
from espnet_cot.units.store import FORMAT, Units, UnitStore, write_shard

if TYPE_CHECKING:
    from espnet_cot.units.tokenizer import SpeechTokenizer

log = logging.getLogger(__name__)

IDENTITY = "tokenizer.json"


def run(recipe: Recipe) -> None:
    settings, flags = recipe.settings.units, recipe.flags
    for set_name in recipe.sets:
        data = products.data(set_name)
        recipe.require(data)
        work = recipe.work(
            products.units(set_name), {"units": settings, "audio": audio_digest(recipe.path(data))}, data
        )
        if recipe.needs_doing(work):
            turns = list(read_utterances(recipe.path(data)))
            with work.in_place():
                # Shards depend on the stretches of audio alone, so mending a transcript tokenizes nothing.
                spans = [(turn.id, turn.recording, turn.channel, turn.start, turn.end) for turn in turns]
                shards = Work(work.folder, fingerprint(work.settings, spans))
                body = functools.partial(_tokenize, recipe.path(data), settings, flags.ngpu)
                fetch_tokenizer(recipe)
                recipe.run_shards(shards, body, turns, flags.nj)


def identity_of(recipe: Recipe, set_name: str) -> TokenizerIdentity:
    """The tokenizer that made a set's units, which must be the one that conf names."""
    recipe.require(products.units(set_name))
    folder = recipe.path(products.units(set_name))
    path = shards_in(folder)[0] / IDENTITY
    identity, wanted = build(TokenizerIdentity, [Layer(str(path), read_versioned(path, FORMAT))]), recipe.settings.units
    if identity.settings != wanted:
        raise UserError(
            f"{folder}: wrong speech tokenizer: these units are from {identity}, but conf names {wanted.model} "
            f"with {wanted.streams} streams; restore `units`, or run from stage 5"
        )
    return identity


def fetch_tokenizer(recipe: Recipe) -> None:
    fetch_model(recipe.settings.units.model)


def load_tokenizer_of(recipe: Recipe, set_name: str, device: str) -> "SpeechTokenizer":
    from espnet_cot.units.catalog import load_identified

    return load_identified(identity_of(recipe, set_name), device)


def open_units(recipe: Recipe, set_name: str) -> UnitStore:
    return UnitStore(shards_in(recipe.path(products.units(set_name))))


def _tokenize(data: Path, settings: UnitSettings, ngpu: int, turns: Sequence[Utterance], folder: Path) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.data.audio import level
    from espnet_cot.data.recordings import read_recordings, read_turn
    from espnet_cot.units.catalog import load_tokenizer
    from espnet_cot.units.tokenizer import identify

    tokenizer, recordings = load_tokenizer(settings, pick_device(ngpu)), read_recordings(data)
    rate = tokenizer.sample_rate

    def encoded() -> Iterator[tuple[str, Units]]:
        for batch in in_batches(turns, 64, "turns"):
            clips = [level(read_turn(recordings[turn.recording], turn, rate), rate) for turn in batch]
            yield from zip((turn.id for turn in batch), tokenizer.encode(clips), strict=True)

    write_shard(folder, settings.streams, encoded())
    write_json(folder / IDENTITY, {"format": FORMAT, **identify(tokenizer, settings).model_dump()})
