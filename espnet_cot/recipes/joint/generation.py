"""A shard of utterances, transcribed and spoken. Stage 9 wants every number of passes, and stage 10 the chosen one."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import is_silent, write_wav
from espnet_cot.data.manifests import Utterance, read_utterances
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models.joint.datasets import Example, JointDataset
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import AUDIO, Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.common.turn_audio import file_stem
from espnet_cot.recipes.joint.recipe import JointRecipe, System
from espnet_cot.recipes.joint.settings import Settings

Prompted = tuple[Utterance, Utterance | None]  # with the utterance that lends its voice


@dataclass(frozen=True)
class Passes:
    """The numbers of passes after which results are wanted."""

    stt: Sequence[int]
    tts: Sequence[int]


def generation_settings(settings: Settings) -> Record:
    weights = weights_digest(settings.vocoder.model)
    return {
        "decode": settings.decode.for_outputs(),
        "test": settings.test,
        "vocoder": settings.vocoder,
        "weights": weights,
    }


def generate(
    recipe: JointRecipe, system: System, plan: Plan, set_name: str, passes: Passes, most: int | None = None
) -> None:
    """For all of a set, or for `most` utterances spread over it."""
    data = recipe.path(artifacts.data(set_name))
    utterances = {each.id: each for each in read_utterances(data)}
    examples, items = JointDataset({}, [Example(each.id, each.voice) for each in utterances.values()]), []
    for example in examples.paired[:: -(-len(utterances) // (most or len(utterances)))]:
        source = examples.prompt_source(example, np.random.default_rng(seed_from(example.id)))
        lender = utterances[source.id] if source and system.settings.test.voice == "speaker" else None
        items.append((utterances[example.id], lender))
    if name := system.settings.vocoder.model:
        fetch_model(name)
    model = recipe.path(artifacts.model(system.owner.tag))
    with plan.in_place():
        recipe.run_shards(
            plan, functools.partial(_generate, system.settings, model, data, passes, recipe.flags.ngpu), items
        )


def _generate(
    settings: Settings, model: Path, data: Path, passes: Passes, ngpu: int, items: Sequence[Prompted], folder: Path
) -> None:
    from espnet_cot.accel.devices import count_parameters, pick_device
    from espnet_cot.models.joint.runner import Runner
    from espnet_cot.models.joint.vocoder import Vocoder

    runner, records = Runner(model, settings.decode, device := pick_device(ngpu)), []
    vocoder, rate = Vocoder(settings.vocoder, runner.bundle.description.mel, device), runner.sample_rate
    watch = Stopwatch(count_parameters(runner.bundle.network))
    recordings = read_recordings(data)
    for batch in in_batches(items, 8 * settings.decode.batch_size, "utterances"):  # the runner sorts them by length
        wanted = {each.id: each for pair in batch for each in pair if each}
        audio = {name: read_turn(recordings[each.recording], each, rate) for name, each in wanted.items()}
        began = time.perf_counter()
        heard = runner.transcribe([audio[each.id] for each, _ in batch], max(passes.stt)) if passes.stt else []
        between = time.perf_counter()
        # A text that cannot be spoken is silence, and stays in the denominator.
        texts = ["" if runner.bundle.alphabet.unknown(each.text) else each.text for each, _ in batch]
        prompts = [runner.prompt(audio[lender.id] if lender else None) for _, lender in batch]
        mels = runner.speak(texts, prompts, max(passes.tts)) if passes.tts else []
        spoken = {count: vocoder.decode(mels[count - 1]) for count in passes.tts}
        for task, spent in {"stt": between - began, "tts": time.perf_counter() - between}.items():
            watch.seconds |= {f"{task} {each.id}": spent / len(batch) for each, _ in batch}
        for place, (each, _) in enumerate(batch):
            files = {count: f"{AUDIO}/{file_stem(each.id)}.{count}.wav" for count in passes.tts}
            for count, file in files.items():
                write_wav(folder / file, spoken[count][place], rate)
            silent = any(is_silent(own[place], rate) for own in spoken.values())
            transcripts = [heard[count - 1][place] for count in passes.stt]
            records.append({"id": each.id, "transcripts": transcripts, "audio": [*files.values()], "silent": silent})
    write_lines(folder / RECORDS, records)
    watch.write(folder)
