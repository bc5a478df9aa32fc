"""Stage 11: each exchange's part in every metric, for each system."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.files.fingerprints import weights_digest
from espnet_cot.files.privacy import shareable
from espnet_cot.files.records import Record, read_versioned, write_json, write_lines
from espnet_cot.files.stamps import AUDIO, Work
from espnet_cot.launch.shards import read_records
from espnet_cot.reporting.results import About
from espnet_cot.scoring.figures import Figures, Output, Unavailable, measure_together
from espnet_cot.scoring.kinds import Ratio
from espnet_cot.scoring.measures import measures_of
from espnet_cot.speechlm.examples import text_field
from espnet_cot.stages import products
from espnet_cot.stages.clips import corpus_clips
from espnet_cot.stages.cost import Stopwatch
from espnet_cot.stages.measuring import Measurements
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.results import EXCHANGES, FORMAT, SCORES, text_metrics, write_results
from espnet_cot.stages.systems import System


def run(recipe: Recipe) -> None:
    measurements = Measurements(recipe)
    for set_name in recipe.test_sets:
        works = [(system, _work(recipe, system, set_name)) for system in (*recipe.systems.values(), recipe.codec)]
        todo = [
            (system, work)
            for system, work in works
            if (work.done and _lacks_what_can_be_had(work, measurements)) or recipe.needs_doing(work)
        ]
        if not todo:
            continue
        exchanges = read_exchanges(recipe.path(products.data(set_name)))
        clips, metrics = corpus_clips(recipe, set_name), text_metrics(recipe.settings.score)
        outputs = [_outputs(recipe, system, set_name, exchanges, clips) for system, _ in todo]
        measure_together([output for own in outputs for output in own], metrics, measurements)
        for (system, work), own in zip(todo, outputs, strict=True):
            about = _about(recipe, system, set_name)
            _write(recipe, work, about, zip(exchanges, own, strict=True), Figures(own, metrics, measurements))
    write_results(recipe)


def _work(recipe: Recipe, system: System, set_name: str) -> Work:
    settings, inputs = recipe.settings.score, [products.data(set_name), products.speech(system.tag, set_name)]
    if system is not recipe.codec:
        inputs.append(products.decoded(system.tag, set_name))
    made_from = {
        "score": settings.for_figures(),
        "files": [weights_digest(measure.model) for measure in measures_of(settings).values()],
        "shown": [system.name, system.entry.group, system.against],
    }
    return recipe.work(products.scores(system.tag, set_name), made_from, *inputs)


def _lacks_what_can_be_had(work: Work, measurements: Measurements) -> bool:
    for name in read_versioned(work.folder / SCORES, FORMAT)["unavailable"]:
        try:
            measurements.require(name)
        except Unavailable:
            continue
        return True
    return False


def _about(recipe: Recipe, system: System, set_name: str) -> About:
    """How it was selected is read from what was made, whatever conf says now."""
    made = recipe.stamp(products.speech(system.tag, set_name)).settings or {}
    decoded = read_records(recipe.path(products.decoded(system.tag, set_name)))
    samples, selection = max((len(record["samples_truncated"]) for record in decoded), default=0), ""
    if samples:
        selector = made["judge"]["model"] if "judge" in made else made["select"]["model"]
        selection = f"best of {samples} by {shareable(selector)}" if samples > 1 else "the only sample"
    return About(system.tag, system.entry.group, system.against, "judge" in made, system.name, selection)


def _write(
    recipe: Recipe, work: Work, about: About, pairs: Iterable[tuple[Exchange, Output]], figures: Figures
) -> None:
    records = (
        {
            "id": exchange.id,
            "conversation": exchange.turn.conversation,
            "subset": exchange.turn.custom.get("subset"),
            "texts": {"transcript": output.given_transcript, **output.texts},
            "spoken_text": output.spoken_text,
            "audio": {part: path.relative_to(recipe.root).as_posix() for part, path in output.audio.items()},
            "heard": {part: heard[index] for part, heard in figures.heard.items()},
            "ratios": {metric: ratios[index] for metric, ratios in figures.ratios.items()},
        }
        for index, (exchange, output) in enumerate(pairs)
    )
    lacking = {"not_computed": figures.not_computed, "unavailable": sorted(figures.unavailable)}
    with work.building() as folder:
        write_json(folder / SCORES, {"format": FORMAT, "about": asdict(about), **lacking})
        write_lines(folder / EXCHANGES, records)


def _outputs(
    recipe: Recipe, system: System, set_name: str, exchanges: list[Exchange], clips: dict[str, dict[str, Path]]
) -> list[Output]:
    """The codec has nothing decoded, and a system that only writes has no speech."""
    folders = [recipe.path(product(system.tag, set_name)) for product in (products.decoded, products.speech)]
    decoded, speech = ({record["id"]: record for record in read_records(folder)} for folder in folders)
    watches, outputs = [watch for folder in folders if (watch := Stopwatch.read(folder))], []
    for exchange in exchanges:
        own, spoken = decoded.get(exchange.id, {}), speech.get(exchange.id, {})
        texts = {field: text["cleaned"] for field, text in own.get("texts", {}).items()}
        shard = folders[1] / spoken.get("shard", "")
        parts = {"speech": "first", **({"selected_speech": "selected"} if own else {})}
        audio = {part: shard / spoken[sample] for part, sample in parts.items() if spoken}
        references = {}
        if spoken and (real := clips.get(exchange.id)):
            voice = shard / AUDIO / "voice.wav" if own.get("default_voice") else real["voice"]
            references = {"speaker": voice, "emotion": real["reply"]}
        plain = _shares(own, spoken) if own else {}
        if own and len(watches) == 2:
            plain |= _costs(watches, exchange.id, audio.get("selected_speech"))
        truths = {field: text_field(exchange, field) for field in ("transcript", "reply", *texts)}
        outputs.append(
            Output(truths, texts, own.get("given_transcript"), spoken.get("spoken_text"), audio, references, plain)
        )
    return outputs


def _shares(decoded: Record, speech: Record) -> dict[str, Ratio]:
    texts = decoded["texts"].values()
    return {
        "empty_share": (int(any(not text["cleaned"] for text in texts) or speech.get("silent", False)), 1),
        "truncated_share": (int(any(text["truncated"] for text in texts) or any(decoded["samples_truncated"][:1])), 1),
    }


def _costs(watches: list[Stopwatch], exchange: str, audio: Path | None) -> dict[str, Ratio]:
    import soundfile

    costs: dict[str, Ratio] = {"parameters": (watches[0].parameters / 1e6, 1)}
    if audio:
        costs["real_time_factor"] = sum(watch.seconds[exchange] for watch in watches), soundfile.info(audio).duration
    return costs
