"""A shard of replies, as audio: each one's first sample, and its most intelligible."""

import functools
from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.data.audio import is_silent, write_wav
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models.external.whisper import load_whisper
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import AUDIO
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.common.turn_audio import file_stem
from espnet_cot.recipes.dialogue.responders.responder import Responder
from espnet_cot.recipes.dialogue.responders.speechlm import DEFAULT_VOICE, SpeechLmResponder
from espnet_cot.recipes.dialogue.settings import Settings
from espnet_cot.scoring.selection import Recogniser, Selector
from espnet_cot.scoring.selectors import load_selector


def synthesize(
    settings: Settings,
    ngpu: int,
    source: Responder,
    has_choice: bool,
    decoded: Sequence[Record],
    folder: Path,
) -> None:
    device, records, watch = pick_device(ngpu), [], Stopwatch()
    synthesizer = source.synthesizer(device)
    selector, rate = Selector(synthesizer, functools.partial(_recogniser, settings, device)), synthesizer.sample_rate
    if has_choice:
        _ = selector.recogniser  # now, for loading is no part of a reply's cost
    candidates = list(zip(decoded, source.samples(decoded), strict=True))
    for batch in watch.in_batches(candidates, 32, lambda pair: pair[0]["id"]):
        selections = selector.select([samples for _, samples in batch], [each["spoken_text"] for each, _ in batch])
        for (each, _), selection in zip(batch, selections, strict=True):
            files = {index: f"{AUDIO}/{file_stem(each['id'])}.{index + 1}.wav" for index in {0, selection.chosen}}
            for index, file in files.items():
                write_wav(folder / file, selection.audio[index], rate)
            record = {"id": each["id"], "spoken_text": each["spoken_text"], "selector_heard": selection.heard}
            record |= {"first": files[0], "selected": files[selection.chosen]}
            records.append(record | {"silent": is_silent(selection.audio[0], rate)})
    if isinstance(source, SpeechLmResponder) and (prompted := [e["id"] for e in decoded if e.get("default_voice")]):
        write_wav(
            folder / AUDIO / "voice.wav", synthesizer.decode([source.store[prompted[0] + DEFAULT_VOICE]])[0], rate
        )
    write_lines(folder / RECORDS, records)
    watch.write(folder)


def _recogniser(settings: Settings, device: str) -> Recogniser:
    if settings.select.by_judge:
        return load_whisper(settings.score.judge, settings.score.judge_library, device, settings.score.judge_precision)
    return load_selector(settings.select.model, device)
