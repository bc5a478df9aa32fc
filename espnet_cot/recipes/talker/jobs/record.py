"""A shard of a teacher's script, as units, timing and pitch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from espnet_cot.accel.devices import map_clips
from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import level, resample
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.records import write_lines
from espnet_cot.models.talker.pitch import log_pitch
from espnet_cot.models.talker.settings import STEPS_A_FRAME, UNITS
from espnet_cot.models.talker.teacher import Teacher
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.talker.recipe import LessonSettings
from espnet_cot.text.phonemes import SYMBOL_IDS, symbols_of
from espnet_cot.units.store import Units, write_shard
from espnet_cot.units.transformers_codecs import Mimi


def record_lessons(settings: LessonSettings, model: str, texts: Sequence[tuple[int, str]], folder: Path) -> None:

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
