"""Stage 9: decode each test exchange through the whole chain."""

import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.records import write_lines
from espnet_cot.launch.shards import RECORDS, read_records, run_shards
from espnet_cot.progress import in_batches
from espnet_cot.speechlm.description import Description
from espnet_cot.speechlm.examples import Examples
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.tokenize import identity_of, open_units
from espnet_cot.units.store import Units, write_shard

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    flags = recipe.flags
    settings = {"decode": recipe.settings.decode.for_outputs(), "test": recipe.settings.test}
    for tag in recipe.systems:
        model = products.model(tag)
        for set_name in recipe.test_sets:
            data = products.data(set_name)
            recipe.stamp(model)
            Description.read(recipe.path(model)).require_tokenizer(identity_of(recipe, set_name), recipe.path(model))
            # A model may decode data that came after it.
            work = recipe.work(
                products.decoded(tag, set_name), settings, data, products.units(set_name), as_it_is=model
            )
            if not recipe.needs_doing(work):
                continue
            with work.in_place() as folder:
                body = functools.partial(_decode, recipe, tag, set_name)
                run_shards(work, body, read_exchanges(recipe.path(data)), flags.inference_nj, flags.ngpu)
            records = read_records(folder)
            texts = [text for record in records for text in record["texts"].values()]
            log.info(
                "%d exchanges; %d texts cut by clean-up; %d texts and %d speech samples reached the length limit",
                len(records),
                sum(text["raw"].split() != text["cleaned"].split() for text in texts),
                sum(text["truncated"] for text in texts),
                sum(sum(record["samples_truncated"]) for record in records),
            )


def sample_name(exchange: str, number: int) -> str:
    return f"{exchange}/{number}"


def _decode(recipe: Recipe, tag: str, set_name: str, exchanges: Sequence[Exchange], folder: Path) -> None:
    from espnet_cot.compute import pick_device
    from espnet_cot.speechlm.folder import Bundle

    bundle = Bundle.load(recipe.path(products.model(tag)), pick_device(recipe.flags.ngpu))
    chain, decoder = bundle.description.chain, bundle.decoder(recipe.settings.decode)
    whole_set = read_exchanges(recipe.path(products.data(set_name)))
    examples, records = Examples(whole_set, open_units(recipe, set_name), bundle.description.voice_frames), []

    def given(exchange: Exchange) -> dict[str, str | Units]:
        fields = examples.fields(exchange, chain.inputs, np.random.default_rng(seed_from(exchange.id)))
        if (
            "voice" in fields
            and bundle.voice is not None
            and (recipe.settings.test.voice == "default" or not len(fields["voice"]))
        ):
            fields["voice"] = bundle.voice
        return fields

    def samples() -> Iterator[tuple[str, Units]]:
        # Several batches at a time, for the decoder to group by length.
        for batch in in_batches(exchanges, 8 * recipe.settings.decode.batch_size, "exchanges"):
            given_fields = {exchange.id: given(exchange) for exchange in batch}
            for name, decoded in decoder.decode(chain, given_fields).items():
                texts = {field: asdict(text) for field, text in decoded.texts.items()}
                spoken = given_fields[name] | {field: text.cleaned for field, text in decoded.texts.items()}
                truncated = [sample.truncated for sample in decoded.samples]
                records.append(
                    {
                        "id": name,
                        "texts": texts,
                        "spoken_text": spoken.get(chain.links[-1].spoken_field or ""),
                        "samples_truncated": truncated,
                    }
                )
                yield from (
                    (sample_name(name, number), sample.units) for number, sample in enumerate(decoded.samples, 1)
                )

    write_shard(folder, bundle.model.vocabulary.streams, samples())
    write_lines(folder / RECORDS, records)
