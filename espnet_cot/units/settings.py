"""Which speech tokenizer to use, and what identifies it."""

from typing import Literal

from pydantic import PositiveInt

from espnet_cot.config.section import Section


class UnitSettings(Section):
    kind: Literal["mimi"] = "mimi"
    model: str = "kyutai/mimi"
    streams: PositiveInt = 8


class TokenizerIdentity(Section):
    """Stored with units and with models: they belong together only if `codebooks` is equal."""

    settings: UnitSettings
    codebooks: str  # a hash of the code vectors, which holds when a model is renamed or copied
    frame_rate: float
    codebook_size: int

    def __str__(self) -> str:
        return f"{self.settings.model} ({self.settings.streams} streams, codebooks {self.codebooks})"
