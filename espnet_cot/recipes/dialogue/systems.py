"""A dialogue system: where its replies come from, and what it trains on."""

from typing import Literal, cast

from espnet_cot.recipes.common.systems import BaseSystem
from espnet_cot.recipes.dialogue.settings import Settings, SystemSettings
from espnet_cot.reporting.names import CODEC


class System(BaseSystem[Settings, SystemSettings]):
    @property
    def source(self) -> Literal["speechlm", "zero_shot", "outside", "codec"]:
        entry = self.owner.entry
        if self.name == CODEC:
            return "codec"
        return "zero_shot" if entry.zero_shot else "outside" if entry.wavs or entry.texts else "speechlm"

    @property
    def is_trained(self) -> bool:
        return self.source == "speechlm" and self.entry.stage_8

    @property
    def chain(self) -> str:
        base = cast("System | None", self.base)
        return self.entry.chain or (base.chain if base else self.name)

    @property
    def train_mix(self) -> dict[str, float]:
        return {self.chain: 1.0} | {name: weight for name, weight in self.settings.train.mix.items() if weight}
