"""What the judge heard and the other models measured, kept by content: no clip or text is measured twice."""

import functools
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import content_digest, weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_lines
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import Plan, read_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.scoring.figures import Unavailable
from espnet_cot.scoring.measures import JUDGES, measures_of
from espnet_cot.scoring.wordnet import fetch_wordnet

log = logging.getLogger(__name__)

REFUSAL = "unavailable.txt"
Item = Path | str  # a clip, or a text


class Measurements:
    def __init__(self, recipe: BaseRecipe) -> None:
        self._recipe, self._measures = recipe, measures_of(recipe.settings.score)
        self._known: dict[str, dict[str, Any]] = {}
        self._reasons: dict[str, str | None] = {}
        self._digest = functools.cache(_digest)

    def __call__(self, name: str, items: Sequence[Item]) -> list[Any]:
        if name == "wordnet":
            self.require(name)
            return []
        if name not in self._known:
            self._known[name] = _stored(self._store(name))
        known, digests = self._known[name], [self._digest(item) for item in items]
        if missing := {digest: item for digest, item in zip(digests, items, strict=True) if digest not in known}:
            self.require(name)
            known |= self._measure(name, list(missing.items()))
        return [known[digest] for digest in digests]

    def require(self, name: str) -> None:
        """Fetch a model, once."""
        if name not in self._reasons:
            try:
                fetch_wordnet() if name == "wordnet" else self._measures[name].fetch()
                self._reasons[name] = None
            except UserError as error:
                self._give_up(name, str(error))
        if reason := self._reasons[name]:
            raise Unavailable(reason, name)

    def _give_up(self, name: str, reason: str) -> None:
        if name in JUDGES:  # no speech can be scored without it
            raise UserError(reason)
        log.info("Not computed: %s", reason)
        self._reasons[name] = reason

    def _measure(self, name: str, missing: list[tuple[str, Item]]) -> dict[str, Any]:
        plan = self._store(name).part(fingerprint([digest for digest, _ in missing]), self._measures[name])
        log.info("%s: %d to measure", name, len(missing))
        batch_size, ngpu = self._recipe.settings.score.batch_size, self._recipe.flags.ngpu
        body = deferred("recipes.common.jobs.measure:measure_items", self._measures[name], batch_size, ngpu)
        shards = self._recipe.run_shards(plan, body, missing)
        if refusals := [shard / REFUSAL for shard in shards if (shard / REFUSAL).is_file()]:
            reason = refusals[0].read_text()
            shutil.rmtree(plan.folder)
            self._give_up(name, reason)
            self.require(name)
        return {record["digest"]: record["value"] for shard in shards for record in read_lines(shard / RECORDS)}

    def _store(self, name: str) -> Plan:
        measure, code = self._measures[name], self._recipe.code_of(artifacts.measured(name))
        key = fingerprint(measure, weights_digest(measure.model), code)
        return self._recipe.plan(artifacts.measured(f"{name}.{key}"), None)


def _digest(item: Item) -> str:
    return content_digest([item]) if isinstance(item, Path) else fingerprint(item)


def _stored(store: Plan) -> dict[str, Any]:
    """From every shard that finished, whether or not the others of its run did."""
    found = [] if store.attempt else sorted(store.folder.glob("*/shard[0-9]*"))
    shards = (shard for shard in found if read_stamp(shard))
    return {record["digest"]: record["value"] for shard in shards for record in read_lines(shard / RECORDS)}
