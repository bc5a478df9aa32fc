"""What stages 9 and 10 ask of a system."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from espnet_cot.files.records import Record
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.systems import System

if TYPE_CHECKING:
    from espnet_cot.scoring.selection import Synthesizer


@dataclass(frozen=True)
class Responder(ABC):
    # Stage 9's job, which takes the responder, a shard's exchanges and its folder. It writes a record of each
    # exchange's `id`, `texts`, `spoken_text` and `samples_truncated`.
    job: ClassVar[str]

    recipe: Recipe
    system: System
    set_name: str

    @property
    def decoded(self) -> Artifact:
        return artifacts.decoded(self.system.tag, self.set_name)

    def plan(self) -> Plan:
        """What stage 9's folder is made from."""
        raise NotImplementedError

    def fetch(self) -> None:  # noqa: B027
        """Download any models that its jobs will need."""

    @abstractmethod
    def synthesizer(self, device: str) -> "Synthesizer": ...

    @abstractmethod
    def samples(self, records: Sequence[Record]) -> list[list[Any]]:
        """What the synthesizer takes for each sample of each record."""
