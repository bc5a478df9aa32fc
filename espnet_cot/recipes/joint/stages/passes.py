"""Stage 9: how many passes to make, by the WER of each number on dev."""

import logging
from collections.abc import Sequence

from espnet_cot.data.manifests import read_utterances
from espnet_cot.files.records import Record, read_versioned, write_json
from espnet_cot.models.inference_settings import JointInferenceSettings
from espnet_cot.models.joint.description import JointDescription
from espnet_cot.models.joint.settings import DecodeSettings
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.results.gathering import text_metrics
from espnet_cot.recipes.common.results.measuring import Measurements
from espnet_cot.recipes.joint.generation import Passes, generate, generation_settings
from espnet_cot.recipes.joint.metrics import transcript_metrics
from espnet_cot.recipes.joint.recipe import JointRecipe, System, choice, trials

log = logging.getLogger(__name__)

FILE = "passes.json"
FORMAT = 1


def run(recipe: JointRecipe) -> None:
    measurements = Measurements(recipe)
    for tag, system in recipe.systems.items():
        _choose(recipe, system, measurements)
        shares_model = system.base or recipe.path(artifacts.model(tag)).parent.name != recipe.tag_of(tag)
        if not shares_model and not recipe.is_surveying:  # outside the stamp, for it makes no other model
            chosen = {f"{task}_passes": count for task, count in read_choice(recipe, tag)["chosen"].items()}
            decode, vocoder = system.settings.decode.model_copy(update=chosen), system.settings.vocoder
            JointInferenceSettings(decode=decode, vocoder=vocoder).write(recipe.path(artifacts.model(tag)))


def read_choice(recipe: JointRecipe, tag: str) -> Record:
    """`chosen` passes by task, and under each task that had a choice its dev WER after each pass."""
    return read_versioned(recipe.path(choice(tag)) / FILE, FORMAT)


def _choose(recipe: JointRecipe, system: System, measurements: Measurements) -> None:
    settings, score, model = system.settings, recipe.settings.score, artifacts.model(system.owner.tag)
    recipe.require(model)
    options = _options(JointDescription.read(recipe.path(model)), settings.decode)
    tried = Passes(*(counts if len(counts) > 1 else [] for counts in (options["stt"], options["tts"])))
    made_from, inputs = generation_settings(settings), [model]
    if tried.stt or tried.tts:
        plan = recipe.plan(trials(system.tag), made_from | {"most": score.dev_utterances}, model, artifacts.data("dev"))
        if recipe.needs_doing(plan):
            generate(recipe, system, plan, "dev", tried, score.dev_utterances)
        inputs.append(trials(system.tag))
    judging = score.model_dump(include={"dev_judge", "judge", "judge_precision", "spelled_but"}) if tried.tts else None
    if recipe.needs_doing(plan := recipe.plan(choice(system.tag), made_from | {"judging": judging}, *inputs)):
        curves = _curves(recipe, system, measurements) if tried.stt or tried.tts else {}
        # Ties go to the fewer passes.
        chosen = {task: counts[0] for task, counts in options.items() if counts}
        chosen |= {task: 1 + wers.index(min(wers)) for task, wers in curves.items()}
        with plan.building() as folder:
            write_json(folder / FILE, {"format": FORMAT, "chosen": chosen, **curves})
        for task, wers in curves.items():
            log.info("%s, dev WER by pass: %s; taking %d", task, ", ".join(f"{wer:.1f}" for wer in wers), chosen[task])


def _options(description: JointDescription, decode: DecodeSettings) -> dict[str, Sequence[int]]:
    most = description.passes(decode)
    return {task: [n] if getattr(decode, f"{task}_passes") and n else range(1, n + 1) for task, n in most.items()}


def _curves(recipe: JointRecipe, system: System, measurements: Measurements) -> dict[str, list[float]]:
    folder, texts = (
        recipe.path(trials(system.tag)),
        {u.id: u.text for u in read_utterances(recipe.path(artifacts.data("dev")))},
    )
    records, curves = read_records(folder), {}
    truths = [texts[record["id"]] for record in records]
    if by_pass := list(zip(*(record["transcripts"] for record in records), strict=True)):
        curves["stt"] = [transcript_metrics().pooled_wer(truths, transcripts) for transcripts in by_pass]
    if count := len(records[0]["audio"]):
        heard = measurements("dev_judge", [folder / each["shard"] / file for each in records for file in each["audio"]])
        metrics = text_metrics(recipe.settings.score)
        curves["tts"] = [metrics.pooled_wer(truths, heard[number::count]) for number in range(count)]
    return curves
