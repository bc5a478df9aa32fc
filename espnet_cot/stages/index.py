"""Stage 6: the length of every example of every chain, what is too long, and one example to read."""

import logging
from typing import Any

import numpy as np

from espnet_cot.data.manifests import EXCHANGES, SUPERVISIONS, read_exchanges
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import content_digest
from espnet_cot.files.records import write_json
from espnet_cot.files.stamps import Work
from espnet_cot.speechlm.examples import Examples, Indexed, rendered_length
from espnet_cot.speechlm.render import Renderer
from espnet_cot.speechlm.text import load_text_tokenizer
from espnet_cot.speechlm.vocabulary import Vocabulary, delays_of
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.starting_point import head_of
from espnet_cot.stages.tokenize import identity_of, open_units

log = logging.getLogger(__name__)

SETS = ("train", "dev")  # test sets are decoded whole
LENGTHS = "lengths.npy"
FORMAT = 1


def run(recipe: Recipe) -> None:
    for set_name in SETS:
        works = {name: _work(recipe, name, set_name) for name in recipe.indexed}
        if todo := [name for name, work in works.items() if recipe.needs_doing(work)]:
            examples, renderer = load_examples(recipe, set_name), _renderer(recipe, set_name)
            for name in todo:
                _index(recipe, name, set_name, works[name], examples, renderer)


def voice_frames(recipe: Recipe, set_name: str) -> int:
    return max(1, round(recipe.settings.model.voice_seconds * identity_of(recipe, set_name).frame_rate))


def load_examples(recipe: Recipe, set_name: str) -> Examples:
    frames = voice_frames(recipe, set_name)
    return Examples(read_exchanges(recipe.path(products.data(set_name))), open_units(recipe, set_name), frames)


def require_current(recipe: Recipe, name: str, set_name: str) -> None:
    recipe.require(products.index(name, set_name))
    if not (work := _work(recipe, name, set_name)).done:
        raise UserError(f"{work.folder} was indexed for another chain or `model` setting: run stage 6 again")


def load_indexed(recipe: Recipe, set_name: str, mix: dict[str, float]) -> list[Indexed]:
    examples, parts = load_examples(recipe, set_name), []
    for name, weight in mix.items():
        chain, lengths = recipe.chains[name], np.load(recipe.path(products.index(name, set_name)) / LENGTHS)
        exchanges = examples.of(chain)
        owners = np.array([exchange.turn.custom.get("corpus", "") for exchange in exchanges])
        for corpus, settings in recipe.settings.corpora.items():
            if len(kept := np.flatnonzero((owners == corpus) & (lengths <= recipe.settings.model.max_rows))):
                parts.append(
                    Indexed(
                        chain, examples, [exchanges[index] for index in kept], lengths[kept], weight * settings.weight
                    )
                )
    return parts


def _work(recipe: Recipe, name: str, set_name: str) -> Work:
    model = recipe.settings.model
    settings = {
        "chain": recipe.chains[name],
        "head": head_of(model).kind,
        "voice_frames": voice_frames(recipe, set_name),
        "max_rows": model.max_rows,
    }
    return recipe.work(
        products.index(name, set_name), settings, products.data(set_name), products.TEXT, products.units(set_name)
    )


def _renderer(recipe: Recipe, set_name: str) -> Renderer:
    identity, text = identity_of(recipe, set_name), load_text_tokenizer(recipe.path(products.TEXT))
    delays = delays_of(head_of(recipe.settings.model), identity.settings.streams)
    tasks = (link.task for name in recipe.indexed for link in recipe.chains[name].links)
    return Renderer(Vocabulary(text.size, identity.codebook_size, delays).with_tasks(tasks), text)


def _index(recipe: Recipe, name: str, set_name: str, work: Work, examples: Examples, renderer: Renderer) -> None:
    chain, limit, data = recipe.chains[name], recipe.settings.model.max_rows, recipe.path(products.data(set_name))
    exchanges = examples.of(chain)
    lengths = np.array([rendered_length(chain, examples, exchange, renderer) for exchange in exchanges])
    if lengths.min() > limit:
        raise UserError(f"every {set_name} example of {name} has over {limit} rows; raise model.max_rows")
    first = examples.fields(exchanges[0], chain.fields, np.random.default_rng(0))
    report: dict[str, Any] = {
        "format": FORMAT,
        # With this, the index stands for the texts too, and training need not depend on where the audio lies.
        "manifests": content_digest([data / SUPERVISIONS, data / EXCHANGES]),
        "examples": len(lengths),
        "rows": {"total": int(lengths.sum()), "median": float(np.median(lengths)), "longest": int(lengths.max())},
        "dropped_as_too_long": [exchanges[index].id for index in np.flatnonzero(lengths > limit)],
        "example": " ".join(renderer.describe(renderer.render(sequence, first)) for sequence in chain.sequences),
    }
    with work.building() as folder:
        np.save(folder / LENGTHS, lengths)
        write_json(folder / "report.json", report)
    too_long = len(report["dropped_as_too_long"])
    log.info(
        "  %d examples of %d to %d rows; %d dropped as too long", len(lengths), lengths.min(), lengths.max(), too_long
    )
    if set_name == "train":
        log.info("  %s", report["example"])
