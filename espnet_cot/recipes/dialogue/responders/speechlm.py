"""Replies from a trained SpeechLM, and the human replies as its speech tokenizer renders them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.console.errors import UserError
from espnet_cot.data.marks import require_unseen
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.description import Description
from espnet_cot.pipeline.stamps import Plan, shards_in
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.responders.responder import Responder
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer, identity_of, load_tokenizer_of, open_units
from espnet_cot.recipes.dialogue.starting_point import fetch_start, speechlm_folder, starting_point
from espnet_cot.units.store import Units, UnitStore

if TYPE_CHECKING:
    from espnet_cot.scoring.selection import Synthesizer

DEFAULT_VOICE = "/voice"  # in the store beside the samples, where the model's own prompt was used


def sample_name(exchange: str, number: int) -> str:
    return f"{exchange}/{number}"


class CodecResponder(Responder):
    """It has nothing to decode: a record's `id` and `sample` name an exchange and its reply."""

    def fetch(self) -> None:
        fetch_tokenizer(self.recipe)

    def synthesizer(self, device: str) -> "Synthesizer":
        return load_tokenizer_of(self.recipe, self.set_name, device)

    def samples(self, records: Sequence[Record]) -> list[list[Units]]:
        units = open_units(self.recipe, self.set_name)
        return [[units[record["sample"]]] for record in records]


class SpeechLmResponder(CodecResponder):
    job = "recipes.dialogue.jobs.speechlm:decode"

    def fetch(self) -> None:
        super().fetch()
        if self._model is None:
            fetch_start(self.recipe)

    def plan(self) -> Plan:
        recipe, settings, model = self.recipe, self.system.settings, self._model
        made_from = {"decode": settings.decode.for_outputs(), "test": settings.test}
        if model is None:
            made_from["starting_point"] = starting_point(recipe)
        else:
            recipe.stamp(model)
        if settings.test.voice == "default":
            made_from["stores"] = DEFAULT_VOICE
        if self.has_own_chain:
            made_from["chain"] = recipe.chains[self.system.chain]
        description = Description.read(self.model_folder)
        inputs = [artifacts.data(self.set_name), artifacts.units(self.set_name)]
        description.require_tokenizer(identity_of(recipe, self.set_name), self.model_folder)
        inputs += [artifacts.drafts(self.set_name)] * bool(description.parts)
        require_unseen(self.model_folder, recipe.path(artifacts.data(self.set_name)))
        # Another --tag may have made the model's inputs again. Each run checks the models of its own systems.
        return recipe.plan(self.decoded, made_from, *inputs, as_it_is=model)

    def samples(self, records: Sequence[Record]) -> list[list[Units]]:
        units = self.store
        return [[units[sample_name(r["id"], n + 1)] for n in range(len(r["samples_truncated"]))] for r in records]

    @property
    def store(self) -> UnitStore:
        return UnitStore(shards_in(self.recipe.path(self.decoded)))

    @property
    def has_own_chain(self) -> bool:
        return self.system.chain != self.system.owner.chain or not self.system.entry.stage_8

    @property
    def _model(self) -> Artifact | None:
        """None for the model that conf starts from."""
        if self.system.entry.stage_8:
            return artifacts.model(self.system.owner.tag)
        if not self.system.settings.model.starts_from_speechlm and not self.recipe.pretrain_mix:
            raise UserError(
                f"{self.system.name}: with neither stage 7 nor model.init, there is no model before stage 8"
            )
        return artifacts.PRETRAINED if self.recipe.pretrain_mix else None

    @property
    def model_folder(self) -> Path:
        folder = self.recipe.path(self._model) if self._model else speechlm_folder(self.recipe)
        assert folder is not None
        return folder
