"""Stage 9: each system's texts and speech samples for each test exchange."""

import logging

from espnet_cot.accel.deferred import deferred
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.catalog import responder_of

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    for system in recipe.systems.values():
        for set_name in recipe.test_sets:
            responder = responder_of(recipe, system, set_name)
            if not recipe.needs_doing(plan := responder.plan()):
                continue
            responder.fetch()
            with plan.in_place() as folder:
                exchanges = read_exchanges(recipe.path(artifacts.data(set_name)))
                recipe.run_shards(plan, deferred(responder.job, responder), exchanges)
            records = read_records(folder)
            texts = [text for record in records for text in record["texts"].values()]
            log.info(
                "%d exchanges; %d texts cut by clean-up; %d texts and %d speech samples reached the length limit",
                len(records),
                sum(text["raw"].split() != text["cleaned"].split() for text in texts),
                sum(text["truncated"] for text in texts),
                sum(sum(record["samples_truncated"]) for record in records),
            )
            if cuts := [record["history_cut"] for record in records if record.get("history_cut")]:
                log.info("history.max_pieces cut %d pieces from %d exchanges", sum(cuts), len(cuts))
