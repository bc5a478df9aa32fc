"""The responders, by the source that a system names."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from espnet_cot.data.manifests import Exchange
from espnet_cot.files.records import Record
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.cascade import CascadeResponder
from espnet_cot.recipes.dialogue.responders.outside import OutsideResponder
from espnet_cot.recipes.dialogue.responders.speechlm import SpeechLmResponder
from espnet_cot.recipes.dialogue.systems import System

if TYPE_CHECKING:
    from espnet_cot.scoring.selection import Synthesizer


class Responder(Protocol):
    def plan(self) -> Plan:
        """Stage 9's folder, and what it is made from."""

    def fetch(self) -> None:
        """Download the models that its jobs will need."""

    def decode(self, exchanges: Sequence[Exchange], folder: Path) -> None:
        """Write a shard: per exchange, a record of its `id`, `texts`, `spoken_text` and `samples_truncated`."""

    def synthesizer(self, device: str) -> "Synthesizer": ...

    def samples(self, records: Sequence[Record]) -> list[list[Any]]:
        """What the synthesizer takes for each sample of each record."""


RESPONDERS: dict[str, Callable[[Recipe, System, str], Responder]] = {
    "speechlm": SpeechLmResponder,
    "cascade": CascadeResponder,
    "outside": OutsideResponder,
}


def responder_of(recipe: Recipe, system: System, set_name: str) -> Responder:
    return RESPONDERS[system.source](recipe, system, set_name)
