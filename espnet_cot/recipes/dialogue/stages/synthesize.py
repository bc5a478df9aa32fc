"""Stage 10: audio for each reply's first sample and for its most intelligible one, and for the codec floor."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import is_silent, write_wav
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models import inference_settings
from espnet_cot.pipeline.shards import RECORDS, read_records
from espnet_cot.pipeline.stamps import AUDIO, Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.common.turn_audio import file_stem
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.catalog import Responder, responder_of
from espnet_cot.recipes.dialogue.responders.speechlm import DEFAULT_VOICE, CodecResponder, SpeechLmResponder
from espnet_cot.recipes.dialogue.settings import Settings
from espnet_cot.recipes.dialogue.stages.tokenize import identity_of
from espnet_cot.recipes.dialogue.systems import System
from espnet_cot.reporting.names import CODEC
from espnet_cot.scoring.measures import measures_of

if TYPE_CHECKING:
    from espnet_cot.scoring.selection import Recogniser

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    codec = {"codec": weights_digest(recipe.settings.units.model)}  # its decoder may change and leave the units alike
    for set_name in recipe.test_sets:
        for system in recipe.systems.values():
            decoded = artifacts.decoded(system.tag, set_name)
            recipe.require(decoded)
            spoken = [record for record in read_records(recipe.path(decoded)) if record["samples_truncated"]]
            rule = {"rule": "likeness"} if spoken and spoken[0]["spoken_text"] is None else {}
            plan = recipe.plan(
                artifacts.speech(system.tag, set_name), _selection(system.settings) | rule | codec, decoded
            )
            if recipe.needs_doing(plan):
                _run(recipe, system, set_name, plan, responder_of(recipe, system, set_name), spoken)
        data = artifacts.data(set_name)
        plan = recipe.plan(artifacts.speech(CODEC, set_name), codec, data, artifacts.units(set_name))
        if recipe.needs_doing(plan):
            replies = [
                {"id": each.id, "sample": each.reply.id, "spoken_text": each.reply.text}
                for each in read_exchanges(recipe.path(data))
            ]
            _run(recipe, recipe.floor, set_name, plan, CodecResponder(recipe, recipe.floor, set_name), replies)


def _selection(settings: Settings) -> dict[str, Any]:
    if settings.select.by_judge:
        return {"select": settings.select, "judge": measures_of(settings.score)["judge"]}
    if settings.select.model == settings.score.judge:
        raise UserError("select.model must be a CTC model; for the paper's selection, set select.by_judge=true")
    if not (folder := Path(settings.select.model).expanduser()).exists():
        return {"select": settings.select}
    # A local one may be trained again, and a joint one be given other passes.
    passes = [path.read_text(encoding="utf-8") for path in folder.glob(inference_settings.FILE)]
    return {"select": settings.select, "weights": weights_digest(settings.select.model), "passes": passes}


def _run(
    recipe: Recipe, system: System, set_name: str, plan: Plan, source: Responder | CodecResponder, records: list[Record]
) -> None:
    settings = system.settings
    if isinstance(source, CodecResponder) and not identity_of(recipe, set_name).settings.has_codec:
        log.info("These units have no codec, so there is no audio: only texts will be scored")
        records = []
    source.fetch()
    if has_choice := any(len(record.get("samples_truncated", ())) > 1 for record in records):
        measures_of(settings.score)["judge"].fetch() if settings.select.by_judge else fetch_model(settings.select.model)
    with plan.in_place():
        recipe.run_shards(
            plan, functools.partial(_synthesize, settings, recipe.flags.ngpu, source, has_choice), records
        )


def _synthesize(
    settings: Settings,
    ngpu: int,
    source: Responder | CodecResponder,
    has_choice: bool,
    decoded: Sequence[Record],
    folder: Path,
) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.scoring.selection import Selector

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


def _recogniser(settings: Settings, device: str) -> "Recogniser":
    from espnet_cot.models.external.whisper import load_whisper
    from espnet_cot.scoring.selectors import load_selector

    if settings.select.by_judge:
        return load_whisper(settings.score.judge, settings.score.judge_library, device, settings.score.judge_precision)
    return load_selector(settings.select.model, device)
