"""A shard of utterances, transcribed and spoken."""

import time
from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import count_parameters, pick_device
from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import is_silent, write_wav
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.files.records import write_lines
from espnet_cot.models.joint.runner import Runner
from espnet_cot.models.joint.vocoder import Vocoder
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import AUDIO
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.common.turn_audio import file_stem
from espnet_cot.recipes.joint.generation import Passes, Prompted
from espnet_cot.recipes.joint.settings import Settings


def generate(
    settings: Settings, model: Path, data: Path, passes: Passes, ngpu: int, items: Sequence[Prompted], folder: Path
) -> None:
    runner, records = Runner(model, settings.decode, device := pick_device(ngpu)), []
    vocoder, rate = Vocoder(settings.vocoder, runner.bundle.description.mel, device), runner.sample_rate
    watch = Stopwatch(count_parameters(runner.bundle.model))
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
            silent = any(is_silent(clips[place], rate) for clips in spoken.values())
            transcripts = [heard[count - 1][place] for count in passes.stt]
            records.append({"id": each.id, "transcripts": transcripts, "audio": [*files.values()], "silent": silent})
    write_lines(folder / RECORDS, records)
    watch.write(folder)
