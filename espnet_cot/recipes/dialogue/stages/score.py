"""Stage 11: each exchange's part in every metric, for each system."""

from pathlib import Path

import soundfile

from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.files.local_code import local_file, local_function
from espnet_cot.files.privacy import shareable
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.decoding.cleanup import was_cut
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT, TextField, field_named
from espnet_cot.pipeline.shards import read_records
from espnet_cot.pipeline.stamps import AUDIO
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.common.results.gathering import text_metrics
from espnet_cot.recipes.common.results.measuring import Measurements
from espnet_cot.recipes.common.results.score_files import scoring_to_do, write_scores
from espnet_cot.recipes.dialogue.clips import corpus_clips
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.systems import System
from espnet_cot.reporting.results import About
from espnet_cot.scoring.endings import sounding_seconds_of
from espnet_cot.scoring.figures import Figures, Output, measure_replies
from espnet_cot.scoring.kinds import Ratio


def run(recipe: Recipe) -> None:
    measurements, names = Measurements(recipe), recipe.settings.score.metrics
    local_code = [local_file(recipe.root, name) for name in names]
    for set_name in recipe.test_sets:
        todo = []
        for system in (*recipe.systems.values(), recipe.floor):
            decoded = [] if system is recipe.floor else [artifacts.decoded(system.tag, set_name)]
            if plan := scoring_to_do(recipe, measurements, system, set_name, decoded, local_code=local_code):
                todo.append((system, plan))
        if not todo:
            continue
        exchanges = read_exchanges(recipe.path(artifacts.data(set_name)))
        clips, metrics = corpus_clips(recipe, set_name), text_metrics(recipe.settings.score)
        local = {Path(name).stem: local_function(recipe.root, name, "measure") for name in names}
        outputs = [_outputs(recipe, system, set_name, exchanges, clips) for system, _ in todo]
        measure_replies([output for made in outputs for output in made], metrics, measurements)
        for (system, plan), made in zip(todo, outputs, strict=True):
            about, figures = _about(recipe, system, set_name), Figures(made, metrics, measurements, local=local)
            write_scores(recipe, plan, about, zip(exchanges, made, strict=True), figures)


def _about(recipe: Recipe, system: System, set_name: str) -> About:
    """How it was selected is read from what was made, whatever conf says now."""
    made = recipe.stamp(artifacts.speech(system.tag, set_name)).settings or {}
    decoded = read_records(recipe.path(artifacts.decoded(system.tag, set_name)))
    samples, selection = max((len(record["samples_truncated"]) for record in decoded), default=0), ""
    if samples:
        selector = made["judge"]["model"] if "judge" in made else made["select"]["model"]
        selection = f"best of {samples} by {shareable(selector)}" if samples > 1 else "the only sample"
    return About(system.tag, system.entry.group, system.against, "judge" in made, system.name, selection)


def _outputs(
    recipe: Recipe, system: System, set_name: str, exchanges: list[Exchange], clips: dict[str, dict[str, Path]]
) -> list[Output]:
    """The codec has nothing decoded, and a system that only writes has no speech."""
    folders = [recipe.path(artifact(system.tag, set_name)) for artifact in (artifacts.decoded, artifacts.speech)]
    decoded, speech = ({record["id"]: record for record in read_records(folder)} for folder in folders)
    watches, outputs = [watch for folder in folders if (watch := Stopwatch.read(folder))], []
    for exchange in exchanges:
        written, spoken = decoded.get(exchange.id, {}), speech.get(exchange.id, {})
        texts = {field: text["cleaned"] for field, text in written.get("texts", {}).items()}
        shard = folders[1] / spoken.get("shard", "")
        parts = {"speech": "first", **({"selected_speech": "selected"} if written else {})}
        audio = {part: shard / spoken[sample] for part, sample in parts.items() if spoken}
        references = {}
        if spoken and (real := clips.get(exchange.id)):
            voice = shard / AUDIO / "voice.wav" if written.get("default_voice") else real["voice"]
            references = {"speaker": voice, "emotion": real["reply"]}
        plain = _shares(written, spoken) if written else {}
        if written and len(watches) == 2:
            plain |= _costs(watches, exchange.id, audio.get("selected_speech"))
        declared = {name: TextField(**each) for name, each in written.get("fields", {}).items()}
        truths = {name: field_named(name, declared).text_in(exchange) for name in (TRANSCRIPT, REPLY, *texts)}
        given, spoken_text = written.get("given_transcript"), spoken.get("spoken_text")
        needed_word = exchange.reply.custom.get("needed_word")
        seconds = {part: sounding_seconds_of(path) for part, path in audio.items()}
        labels = {name: each.values for name, each in declared.items() if each.values}
        outputs.append(
            Output(truths, texts, given, spoken_text, audio, references, plain, needed_word, seconds, labels)
        )
    return outputs


def _shares(decoded: Record, speech: Record) -> dict[str, Ratio]:
    texts = decoded["texts"].values()
    return {
        "empty_share": (int(any(not text["cleaned"] for text in texts) or speech.get("silent", False)), 1),
        **({"cut_share": (int(any(was_cut(text["raw"], text["cleaned"]) for text in texts)), 1)} if texts else {}),
        "truncated_share": (int(any(text["truncated"] for text in texts) or any(decoded["samples_truncated"][:1])), 1),
    }


def _costs(watches: list[Stopwatch], exchange: str, audio: Path | None) -> dict[str, Ratio]:
    costs: dict[str, Ratio] = {"parameters": (watches[0].parameters / 1e6, 1)}
    if audio:
        costs["real_time_factor"] = sum(watch.seconds[exchange] for watch in watches), soundfile.info(audio).duration
    return costs
