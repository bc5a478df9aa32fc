"""Stage 11: what the judge hears, and the metrics."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.files.records import Record, write_json, write_lines
from espnet_cot.launch.shards import RECORDS, read_records, run_shards
from espnet_cot.progress import in_batches
from espnet_cot.speechlm.examples import text_field
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.results import FORMAT, SCORES, write_results

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import Ratio, TextMetrics


def run(recipe: Recipe) -> None:
    for set_name in recipe.test_sets:
        for tag in (*recipe.systems, products.CODEC):
            _listen(recipe, tag, set_name)
            _score(recipe, tag, set_name)
    write_results(recipe)


def _listen(recipe: Recipe, tag: str, set_name: str) -> None:
    speech = products.speech(tag, set_name)
    work = recipe.work(products.heard(tag, set_name), {"judge": recipe.settings.score.judge}, speech)
    if recipe.needs_doing(work):
        with work.in_place():
            body, records = functools.partial(_hear, recipe, recipe.path(speech)), read_records(recipe.path(speech))
            run_shards(work, body, records, recipe.flags.inference_nj, recipe.flags.ngpu)


def _hear(recipe: Recipe, speech: Path, records: Sequence[Record], folder: Path) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.data.audio import read_wav
    from espnet_cot.recognisers.whisper import Whisper

    # A selected sample that is the first is heard once.
    files = list(dict.fromkeys(speech / r["shard"] / r[sample] for r in records for sample in ("first", "selected")))
    judge = Whisper(recipe.settings.score.judge, pick_device(recipe.flags.ngpu))
    heard: dict[Path, str] = {}
    for batch in in_batches(files, recipe.settings.score.batch_size, "clips"):
        heard.update(zip(batch, judge.hear([read_wav(file, judge.sample_rate) for file in batch]), strict=True))
    write_lines(
        folder / RECORDS,
        (
            {"id": r["id"]} | {sample: heard[speech / r["shard"] / r[sample]] for sample in ("first", "selected")}
            for r in records
        ),
    )


def _score(recipe: Recipe, tag: str, set_name: str) -> None:
    sources = {"speech": products.speech(tag, set_name), "heard": products.heard(tag, set_name)}
    if tag != products.CODEC:
        sources["decoded"] = products.decoded(tag, set_name)
    settings, data = recipe.settings.score, products.data(set_name)
    work = recipe.work(products.scores(tag, set_name), {"score": settings.for_figures()}, data, *sources.values())
    if not recipe.needs_doing(work):
        return
    from espnet_cot.recognisers.whisper import spellings_of
    from espnet_cot.scoring.metrics import TextMetrics, percent_with_interval

    metrics, exchanges = TextMetrics(spellings_of(settings.judge)), read_exchanges(recipe.path(data))
    outputs = {kind: {r["id"]: r for r in read_records(recipe.path(product))} for kind, product in sources.items()}
    # Eval2000's two halves, say, are scored apart as well as together.
    parts: dict[tuple[str, str], list[tuple[Ratio, str]]] = defaultdict(list)
    for exchange in exchanges:
        own = {kind: records[exchange.id] for kind, records in outputs.items() if records}
        subset = exchange.turn.custom.get("subset")
        for metric, ratio in exchange_ratios(metrics, exchange, **own).items():
            for name in (set_name, f"{set_name}_{subset}") if subset else (set_name,):
                parts[name, metric].append((ratio, exchange.turn.conversation))
    rows = [
        {"system": tag, "test_set": name, "metric": metric}
        | percent_with_interval([ratio for ratio, _ in values], [call for _, call in values], settings.resamples)
        | {"n": len(values)}
        for (name, metric), values in parts.items()
    ]
    with work.building() as folder:
        write_json(folder / SCORES, {"format": FORMAT, "rows": rows})


def exchange_ratios(
    metrics: "TextMetrics",
    exchange: Exchange,
    decoded: Record | None = None,
    speech: Record | None = None,
    heard: Record | None = None,
) -> dict[str, "Ratio"]:
    """One exchange's part in each metric that applies to its system. The codec has no `decoded`."""
    ratios = {}
    for field, text in (decoded["texts"] if decoded else {}).items():
        if field == "transcript":
            ratios["asr_wer"] = metrics.word_errors(exchange.turn.text, text["cleaned"])
        else:
            prefix = "text" if field == "reply" else field
            ratios |= {
                f"{prefix}_{kind}": r for kind, r in metrics.rouge(text_field(exchange, field), text["cleaned"]).items()
            }
    if speech and heard:
        for prefix, sample in {"speech": "first", **({"selected_speech": "selected"} if decoded else {})}.items():
            if speech["spoken_text"] is not None:
                # With no text to speak, a system would have no word to get wrong.
                ratios[f"{prefix}_wer"] = metrics.word_errors(
                    speech["spoken_text"] or exchange.reply.text, heard[sample]
                )
            ratios |= {f"{prefix}_{kind}": r for kind, r in metrics.rouge(exchange.reply.text, heard[sample]).items()}
    if decoded:
        texts = decoded["texts"].values()
        ratios["empty_share"] = (any(not text["cleaned"] for text in texts) or bool(speech and speech["silent"]), 1)
        ratios["truncated_share"] = (
            any(text["truncated"] for text in texts) or any(decoded["samples_truncated"][:1]),
            1,
        )
    return ratios
