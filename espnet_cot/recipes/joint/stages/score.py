"""Stage 11: each utterance's part in every metric, for each system."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import soundfile

from espnet_cot.data.manifests import Exchange, Utterance, read_utterances
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.sequences.fields import TRANSCRIPT
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.common.results.gathering import text_metrics
from espnet_cot.recipes.common.results.measuring import Measurements
from espnet_cot.recipes.common.results.score_files import scoring_to_do, write_scores
from espnet_cot.recipes.joint.metrics import transcript_metrics
from espnet_cot.recipes.joint.recipe import JointRecipe, System
from espnet_cot.recipes.joint.stages.passes import read_choice
from espnet_cot.reporting.results import About
from espnet_cot.scoring.endings import sounding_seconds_of
from espnet_cot.scoring.figures import Figures, Output, measure_clips
from espnet_cot.scoring.kinds import Ratio


def run(recipe: JointRecipe) -> None:
    measurements = Measurements(recipe)
    for set_name in recipe.test_sets:
        floor, todo = artifacts.speech(recipe.floor.tag, set_name), []
        for system in (*recipe.systems.values(), recipe.floor):
            rivals = [recipe.resolver.tag_of(name) for name in system.entry.rivals]
            if plan := scoring_to_do(recipe, measurements, system, set_name, [floor], rivals):
                passes = {} if system is recipe.floor else read_choice(recipe, system.tag)["chosen"]
                about = About(
                    system.tag, system.entry.group, system.against, name=system.name, rivals=rivals, passes=passes
                )
                todo.append((system, plan, about))
        if not todo:
            continue
        exchanges, real = as_exchanges(recipe, set_name), real_clips(recipe, set_name)
        outputs = [list(_outputs(recipe, system, set_name, exchanges, real)) for system, *_ in todo]
        measure_clips([output for made in outputs for output in made], measurements)
        for (_, plan, about), made in zip(todo, outputs, strict=True):
            figures = Figures(made, text_metrics(recipe.settings.score), measurements, transcript_metrics())
            write_scores(recipe, plan, about, zip(exchanges, made, strict=True), figures)


def as_exchanges(recipe: JointRecipe, set_name: str) -> list[Exchange]:
    """An utterance is what is heard, and what is to be spoken."""
    return [Exchange(each.id, each, each) for each in read_utterances(recipe.path(artifacts.data(set_name)))]


def real_clips(recipe: JointRecipe, set_name: str) -> dict[str, Path]:
    folder = recipe.path(artifacts.speech(recipe.floor.tag, set_name))
    return {record["id"]: folder / record["shard"] / record["real"] for record in read_records(folder)}


def _outputs(
    recipe: JointRecipe, system: System, set_name: str, exchanges: Sequence[Exchange], real: Mapping[str, Path]
) -> Iterator[Output]:
    folder = recipe.path(artifacts.speech(system.tag, set_name))
    watch = Stopwatch.read(folder)
    for exchange, record in zip(exchanges, read_records(folder), strict=True):
        texts = {TRANSCRIPT: record["transcripts"][0]} if record["transcripts"] else {}
        audio = {"speech": folder / record["shard"] / record["audio"][0]} if record["audio"] else {}
        plain = _plain(exchange.turn, record, watch, audio.get("speech")) if watch else {}
        references = {"speaker": real[exchange.id]} if audio else {}
        text, seconds = exchange.turn.text, {part: sounding_seconds_of(path) for part, path in audio.items()}
        yield Output({TRANSCRIPT: text}, texts, None, text, audio, references, plain, seconds=seconds)


def _plain(utterance: Utterance, record: Record, watch: Stopwatch, speech: Path | None) -> dict[str, Ratio]:
    ratios: dict[str, Ratio] = {
        "empty_share": (int(record["silent"] or "" in record["transcripts"]), 1),
        "parameters": (watch.parameters / 1e6, 1),
    }
    if record["transcripts"]:
        ratios["asr_real_time_factor"] = watch.seconds[f"stt {utterance.id}"], utterance.duration
    if speech:
        ratios["speech_real_time_factor"] = watch.seconds[f"tts {utterance.id}"], soundfile.info(speech).duration
    return ratios
