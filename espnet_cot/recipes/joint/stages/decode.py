"""Stage 10: each test utterance transcribed and its text spoken, and its recording passed through the vocoder."""

import functools
from collections.abc import Sequence
from pathlib import Path

from espnet_cot.data.audio import write_wav
from espnet_cot.data.manifests import Utterance, audio_digest, read_utterances
from espnet_cot.data.marks import require_unseen
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import write_lines
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import AUDIO
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import file_stem, levelled_turns
from espnet_cot.recipes.joint.generation import Passes, generate, generation_settings
from espnet_cot.recipes.joint.recipe import JointRecipe, choice
from espnet_cot.recipes.joint.settings import Settings
from espnet_cot.recipes.joint.stages.passes import read_choice


def run(recipe: JointRecipe) -> None:
    settings = recipe.settings
    for set_name in recipe.test_sets:
        recipe.require(data := artifacts.data(set_name))
        audio = {"audio": audio_digest(recipe.path(data))}
        for tag, system in recipe.systems.items():
            require_unseen(recipe.path(artifacts.model(system.owner.tag)), recipe.path(data))
            inputs = artifacts.model(system.owner.tag), choice(tag), data
            plan = recipe.plan(artifacts.speech(tag, set_name), generation_settings(system.settings) | audio, *inputs)
            if recipe.needs_doing(plan):
                chosen = read_choice(recipe, tag)["chosen"]
                passes = Passes(*([chosen[task]] if task in chosen else [] for task in ("stt", "tts")))
                generate(recipe, system, plan, set_name, passes)
        made_from = {
            "mel": settings.mel,
            "vocoder": settings.vocoder,
            "weights": weights_digest(settings.vocoder.model),
        }
        if recipe.needs_doing(
            plan := recipe.plan(artifacts.speech(recipe.floor.tag, set_name), made_from | audio, data)
        ):
            if settings.vocoder.model:
                fetch_model(settings.vocoder.model)
            with plan.in_place():
                body = functools.partial(_vocode, settings, recipe.path(data), recipe.flags.ngpu)
                recipe.run_shards(plan, body, list(read_utterances(recipe.path(data))))


def _vocode(settings: Settings, data: Path, ngpu: int, utterances: Sequence[Utterance], folder: Path) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.models.joint.mel import LogMel
    from espnet_cot.models.joint.vocoder import Vocoder

    log_mel, vocoder, records = LogMel(settings.mel), Vocoder(settings.vocoder, settings.mel, pick_device(ngpu)), []
    for batch, clips in levelled_turns(data, utterances, settings.mel.rate, 32, "utterances"):
        for each, real, vocoded in zip(batch, clips, vocoder.decode([log_mel(clip) for clip in clips]), strict=True):
            stem = f"{AUDIO}/{file_stem(each.id)}"
            write_wav(folder / f"{stem}.real.wav", real, settings.mel.rate)
            write_wav(folder / f"{stem}.vocoded.wav", vocoded, settings.mel.rate)
            record = {"id": each.id, "transcripts": [], "audio": [f"{stem}.vocoded.wav"], "real": f"{stem}.real.wav"}
            records.append(record)
    write_lines(folder / RECORDS, records)
