"""Stage 6: the length of every example of every chain, what is too long, and one example to read."""

import functools
import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import EXCHANGES, SUPERVISIONS
from espnet_cot.files.digests import content_digest
from espnet_cot.files.records import write_json
from espnet_cot.models.speechlm.sequences.datasets import BaseDataset, ChainDataset, IndexedExamples, rendered_sizes
from espnet_cot.models.speechlm.sequences.render import Renderer
from espnet_cot.models.speechlm.sequences.text import load_text_tokenizer
from espnet_cot.models.speechlm.sequences.vocabulary import Vocabulary
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.drafts import drafts_for, read_drafts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.rehearsal import make_answers
from espnet_cot.recipes.dialogue.stages.tokenize import identity_of, open_units
from espnet_cot.recipes.dialogue.starting_point import description_of, head_of, parts_of
from espnet_cot.recipes.dialogue.tables import text_table, turn_table

log = logging.getLogger(__name__)

SETS = ("train", "dev")  # test sets are decoded whole
LENGTHS = "lengths.npy"
FORMAT = 1


def run(recipe: Recipe) -> None:
    for set_name in SETS:
        plans = {name: _plan(recipe, name, set_name) for name in recipe.indexed}
        todo = [name for name, plan in plans.items() if recipe.needs_doing(plan)]
        for name, examples in _examples_of(recipe, set_name, todo).items():
            _index(recipe, name, set_name, plans[name], examples, _renderer(recipe, set_name))
    make_answers(recipe)


def voice_frames(recipe: Recipe, set_name: str) -> int:
    return max(1, round(recipe.settings.model.voice_seconds * identity_of(recipe, set_name).frame_rate))


def load_examples(recipe: Recipe, set_name: str) -> ChainDataset:
    plain = turn_table(recipe, set_name), open_units(recipe, set_name), voice_frames(recipe, set_name)
    if not recipe.is_from_base:
        return ChainDataset(*plain)
    drafts = read_drafts(recipe, set_name, (recipe.chains[name] for name in recipe.indexed))
    return BaseDataset(ChainDataset(*plain, drafts), recipe.settings.model.learn_voices)


def _examples_of(recipe: Recipe, set_name: str, names: Iterable[str]) -> dict[str, ChainDataset]:
    """By chain. Those over the set's own turns share theirs."""
    spoken = functools.cache(lambda: load_examples(recipe, set_name))
    return {
        name: ChainDataset(text_table(recipe, set_name), {}, 0) if recipe.chains[name].examples == "texts" else spoken()
        for name in names
    }


def load_indexed(recipe: Recipe, set_name: str, mix: dict[str, float]) -> list[IndexedExamples]:
    parts = []
    for name, examples in _examples_of(recipe, set_name, mix).items():
        chain, lengths = recipe.chains[name], np.load(recipe.path(artifacts.index(name, set_name)) / LENGTHS)
        weights = {corpus: settings.weight for corpus, settings in recipe.settings.corpora.items()}
        for corpus, weight in ({"": 1.0} if chain.examples == "texts" else weights).items():
            is_of_corpus = examples.table.from_corpus(corpus, single_turns=chain.examples != "exchanges")
            if len(kept := np.flatnonzero(is_of_corpus & (lengths <= recipe.settings.model.max_rows))):
                parts.append(
                    IndexedExamples(chain, examples, examples.of(chain)[kept], lengths[kept], mix[name] * weight)
                )
    return parts


def _plan(recipe: Recipe, name: str, set_name: str) -> Plan:
    head, chain = head_of(recipe), recipe.chains[name]
    settings = {
        "chain": chain,
        "head": head.kind,
        "voice_frames": voice_frames(recipe, set_name),
        "max_rows": recipe.settings.model.max_rows,
        **head.model_dump(include={"gap_rows", "voice_rows"}),
    }
    inputs = [artifacts.data(set_name), artifacts.TEXT, artifacts.units(set_name)]
    if parts := parts_of(recipe):
        inputs += drafts_for(set_name, [chain])
        settings |= {"instruction": parts.instruction, "learn_voices": recipe.settings.model.learn_voices}
    if chain.examples == "texts":
        text_table(recipe, set_name)
        settings["lines"] = recipe.require(artifacts.plain_text(set_name)).digest
    return recipe.plan(artifacts.index(name, set_name), settings, *inputs)


def _renderer(recipe: Recipe, set_name: str) -> Renderer:
    identity, text = identity_of(recipe, set_name), load_text_tokenizer(recipe.path(artifacts.TEXT))
    tasks = (marker for name in recipe.indexed for marker in recipe.chains[name].markers)
    if recipe.is_from_base and (description := description_of(recipe)):
        return description.renderer(text, tasks, recipe.settings.model.learn_voices)
    return Renderer(Vocabulary.of(text.size, identity.sizes, head_of(recipe)).with_tasks(tasks), text)


def _index(recipe: Recipe, name: str, set_name: str, plan: Plan, examples: ChainDataset, renderer: Renderer) -> None:
    chain, limit, data = recipe.chains[name], recipe.settings.model.max_rows, recipe.path(artifacts.data(set_name))
    exchanges = examples.of(chain)
    if not exchanges:
        raise UserError(f"{name} is a chain over exchanges, and {set_name} has only single turns")
    lengths, cuts = rendered_sizes(chain, examples, renderer)
    if lengths.min() > limit:
        raise UserError(f"every {set_name} example of {name} has over {limit} rows; raise model.max_rows")
    shown = exchanges[min(2, len(exchanges) - 1) if chain.history else 0]
    first = {**examples.fields(shown, chain.all_fields, np.random.default_rng(0)), **examples.history(shown, chain)}
    report: dict[str, Any] = {
        "format": FORMAT,
        # With this, the index stands for the texts too, and training need not depend on where the audio lies.
        "manifests": content_digest([data / SUPERVISIONS, data / EXCHANGES]),
        **({"lines": plan.settings["lines"]} if "lines" in plan.settings else {}),
        **(
            {"drafts": [recipe.require(each).digest for each in drafts_for(set_name, [chain])]}
            if recipe.is_from_base
            else {}
        ),
        "examples": len(lengths),
        "rows": {"total": int(lengths.sum()), "median": float(np.median(lengths)), "longest": int(lengths.max())},
        "dropped_as_too_long": [exchanges[index].id for index in np.flatnonzero(lengths > limit)],
        "example": " ".join(renderer.describe(renderer.render(sequence, first)) for sequence in chain.sequences),
    }
    if chain.history:
        report["history_cut"] = {"examples": int(np.count_nonzero(cuts)), "pieces": int(cuts.sum())}
        log.info("  history.max_pieces cuts %(pieces)d pieces from %(examples)d examples", report["history_cut"])
    with plan.building() as folder:
        np.save(folder / LENGTHS, lengths)
        write_json(folder / "report.json", report)
    too_long = len(report["dropped_as_too_long"])
    log.info(
        "  %d examples of %d to %d rows; %d dropped as too long", len(lengths), lengths.min(), lengths.max(), too_long
    )
    if set_name == "train":
        log.info("  %s", report["example"])
