"""Stage 10: audio for each reply's first sample and for its most intelligible one, and for the codec floor."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.errors import UserError
from espnet_cot.files.records import write_lines
from espnet_cot.files.stamps import AUDIO, Work
from espnet_cot.launch.shards import RECORDS, read_records, run_shards, shards_in
from espnet_cot.progress import in_batches
from espnet_cot.stages import products
from espnet_cot.stages.decode import sample_name
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.tokenize import identity_of
from espnet_cot.units.store import UnitStore


@dataclass(frozen=True)
class Candidates:
    exchange: str
    samples: list[str]  # names in a unit store
    text: str | None


def run(recipe: Recipe) -> None:
    if recipe.settings.select.model == recipe.settings.score.judge:
        raise UserError(
            "select.model must be a CTC model, and not the judge: a judge that picks flatters its own score"
        )
    for set_name in recipe.test_sets:
        for tag in recipe.systems:
            decoded = products.decoded(tag, set_name)
            work = recipe.work(products.speech(tag, set_name), {"select": recipe.settings.select}, decoded)
            if recipe.needs_doing(work):
                candidates = [
                    Candidates(
                        r["id"],
                        [sample_name(r["id"], n + 1) for n in range(len(r["samples_truncated"]))],
                        r["spoken_text"],
                    )
                    for r in read_records(recipe.path(decoded))
                ]
                _run(recipe, work, set_name, recipe.path(decoded), [each for each in candidates if each.samples])
        data, units = products.data(set_name), products.units(set_name)
        work = recipe.work(products.speech(products.CODEC, set_name), None, data, units)
        if recipe.needs_doing(work):
            replies = [Candidates(e.id, [e.reply.id], e.reply.text) for e in read_exchanges(recipe.path(data))]
            _run(recipe, work, set_name, recipe.path(units), replies)


def _run(recipe: Recipe, work: Work, set_name: str, store: Path, candidates: list[Candidates]) -> None:
    identity_of(recipe, set_name)
    with work.in_place():
        body = functools.partial(_synthesize, recipe, set_name, store)
        run_shards(work, body, candidates, recipe.flags.inference_nj, recipe.flags.ngpu)


def _synthesize(recipe: Recipe, set_name: str, store: Path, candidates: Sequence[Candidates], folder: Path) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.data.audio import is_silent, write_wav
    from espnet_cot.scoring.selection import Selector
    from espnet_cot.units.catalog import load_identified

    device, units, records = pick_device(recipe.flags.ngpu), UnitStore(shards_in(store)), []
    tokenizer = load_identified(identity_of(recipe, set_name), device)
    selector = Selector(tokenizer, recipe.settings.select.model, device)
    for batch in in_batches(candidates, 32, "replies"):
        samples = [[units[name] for name in each.samples] for each in batch]
        for each, selection in zip(batch, selector.select(samples, [each.text for each in batch]), strict=True):
            record = {"id": each.exchange, "spoken_text": each.text, "selector_heard": selection.heard}
            files = {
                index: f"{AUDIO}/{quote(each.exchange, safe='+')}.{index + 1}.wav" for index in {0, selection.chosen}
            }
            for index, file in files.items():
                write_wav(folder / file, selection.audio[index], tokenizer.sample_rate)
            silent = is_silent(selection.audio[0], tokenizer.sample_rate)
            records.append({**record, "first": files[0], "selected": files[selection.chosen], "silent": silent})
    write_lines(folder / RECORDS, records)
