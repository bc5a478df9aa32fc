"""The base model's recogniser at work: the phrases that it learns to expect, and its drafts of a shard of turns."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from transformers import AutoTokenizer

from espnet_cot.accel.devices import pick_device
from espnet_cot.data.manifests import Utterance
from espnet_cot.files.pretrained import load_pretrained
from espnet_cot.files.records import Record, write_json, write_lines
from espnet_cot.models.external.phrases import count_phrases
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.models.speechlm.description import Parts
from espnet_cot.models.speechlm.sequences.fields import DRAFT
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.common.turn_audio import levelled_turns
from espnet_cot.recipes.dialogue.drafts import PHRASES, START_DRAFT, phrases_of, users_turns
from espnet_cot.recipes.dialogue.recipe import Recipe

BATCH = 16


def learn_phrases(recipe: Recipe, parts: Parts, folder: Path) -> None:
    tokenizer = load_pretrained(AutoTokenizer, parts.recogniser)
    write_json(folder / PHRASES, count_phrases(users_turns(recipe), tokenizer, parts.phrases))


def transcribe(recipe: Recipe, parts: Parts, data: Path, turns: Sequence[Utterance], folder: Path) -> None:
    search = parts.recogniser_precision, parts.recogniser_beams
    whisper = Whisper(parts.recogniser, pick_device(recipe.flags.ngpu), *search, phrases=parts.phrases)
    biases = {DRAFT: whisper.bias}
    if recipe.settings.model.learn_phrases:
        biases = {DRAFT: whisper.bias_for(phrases_of(recipe)), START_DRAFT: whisper.bias}

    def records() -> Iterator[Record]:
        # Turns of like length end their search together.
        by_length = sorted(turns, key=lambda turn: turn.duration)
        for batch, clips in levelled_turns(data, by_length, whisper.sample_rate, BATCH):
            for turn, *drafts in zip(batch, *whisper.hear_each_way(clips, [*biases.values()]), strict=True):
                yield {"id": turn.id, **dict(zip(biases, drafts, strict=True))}

    by_turn = {record["id"]: record for record in records()}
    write_lines(folder / RECORDS, (by_turn[turn.id] for turn in turns))
