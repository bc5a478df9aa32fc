"""A shard of turns, encoded as units."""

from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.data.manifests import Utterance
from espnet_cot.files.records import write_json
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import levelled_turns
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.stages.tokenize import IDENTITY
from espnet_cot.units.catalog import load_tokenizer
from espnet_cot.units.store import FORMAT, write_shard
from espnet_cot.units.tokenizer import identify


def encode(recipe: Recipe, data: Path, turns: Sequence[Utterance], folder: Path) -> None:
    settings = recipe.settings.units
    tokenizer = load_tokenizer(settings, pick_device(recipe.flags.ngpu), recipe.path(artifacts.CENTROIDS))
    encoded = (
        (turn.id, units)
        for batch, clips in levelled_turns(data, turns, tokenizer.sample_rate, 64)
        for turn, units in zip(batch, tokenizer.encode(clips), strict=True)
    )
    write_shard(folder, settings.all_streams, encoded)
    write_json(folder / IDENTITY, {"format": FORMAT, **identify(tokenizer, settings).model_dump()})
