"""Stage 1: each teacher says its script. The audio is not kept: only its units, timing and pitch."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import level, resample
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import write_lines
from espnet_cot.models.external.piper import locate_voice
from espnet_cot.models.talker.settings import STEPS_A_FRAME, UNITS
from espnet_cot.models.talker.teacher import Teacher
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.talker.recipe import SETS, LessonSettings, TalkerRecipe, lessons
from espnet_cot.recipes.talker.script import read_sentences, script
from espnet_cot.text.phonemes import SYMBOL_IDS, symbols_of
from espnet_cot.units.store import Units, write_shard

DEV_EVERY = 40  # sentences


def run(recipe: TalkerRecipe) -> None:
    settings = recipe.conf.lessons
    sentences = read_sentences(settings.source)
    pools = {"dev": sentences[::DEV_EVERY], "train": [each for n, each in enumerate(sentences) if n % DEV_EVERY]}
    for number, (voice, model) in enumerate(settings.voices.items()):
        for set_name in SETS:
            own = pools[set_name][number :: len(settings.voices)] or pools[set_name]
            texts = script(own, settings.utterances[set_name], f"{voice} {set_name}")
            made_from = {"voice": model, "noise": [settings.noise, settings.timing_noise], "texts": texts}
            if recipe.needs_doing(plan := recipe.plan(lessons(voice, set_name), made_from)):
                locate_voice(model)
                fetch_model(UNITS.model)
                with plan.in_place():
                    body = functools.partial(_record, settings, model)
                    recipe.run_shards(plan, body, list(enumerate(texts)), recipe.flags.nj, on_gpus=False)


def _record(settings: LessonSettings, model: str, texts: Sequence[tuple[int, str]], folder: Path) -> None:
    import onnxruntime

    from espnet_cot.accel.devices import map_clips
    from espnet_cot.models.talker.pitch import log_pitch
    from espnet_cot.units.transformers_codecs import Mimi

    onnxruntime.set_seed(0)
    teacher, codec = Teacher(model, settings.noise, settings.timing_noise), Mimi(UNITS, "cpu")
    records, all_units = [], list[tuple[str, Units]]()
    for batch in in_batches(texts, 64, "utterances"):
        said = [(symbols_of(text, lambda _: ()), _pace(model, number)) for number, text in batch]
        taught = map_clips(lambda pair: teacher.say(*pair), said, "cpu")
        rate = codec.sample_rate
        clips = [level(resample(lesson.samples, teacher.sample_rate, rate), rate) for lesson in taught]
        for (number, text), (symbols, pace), lesson, clip, units in zip(
            batch, said, taught, clips, codec.encode(clips), strict=True
        ):
            steps = lesson.seconds.astype(float) * codec.frame_rate * STEPS_A_FRAME
            steps[-1] += len(units) * STEPS_A_FRAME - steps.sum()  # the last frame's padding
            record = {"id": str(number), "text": text, "symbols": [SYMBOL_IDS[each] for each in symbols], "pace": pace}
            pitch = log_pitch(clip, rate, len(units) * STEPS_A_FRAME)
            records.append(record | {"steps": steps.round(3).tolist(), "pitch": pitch.round(3).tolist()})
            all_units.append((str(number), units))
    write_shard(folder, UNITS.streams, all_units)
    write_lines(folder / RECORDS, records)


def _pace(model: str, number: int) -> float:
    """Mostly a little slow, which is clearer. The rest ranges widely, so that the aligner hears all speeds."""
    rng = np.random.default_rng(seed_from(model, number))
    return round(rng.uniform(1.05, 1.25) if rng.random() < 0.85 else rng.uniform(0.7, 1.5), 3)
