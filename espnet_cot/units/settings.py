"""Which speech tokenizer to use, and what identifies it."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import PositiveInt

from espnet_cot.config.section import Section


class UnitSettings(Section):
    kind: Literal["mimi"] = "mimi"
    model: str = "kyutai/mimi"
    streams: PositiveInt = 8

    def renamed(self, rename: Callable[[str, str], str]) -> Self:
        """With each model that it names passed through `rename(name, role)`."""
        return self.model_copy(update={"model": rename(self.model, "codec")})


class TokenizerIdentity(Section):
    """Stored with units and with models: they belong together only if `codebooks` is equal."""

    settings: UnitSettings
    codebooks: str  # a hash of the code vectors, which holds when a model is renamed or copied
    frame_rate: float
    codebook_size: int

    def __str__(self) -> str:
        return f"{self.settings.model} ({self.settings.streams} streams, codebooks {self.codebooks})"
