"""Which speech tokenizer to use, and what identifies it."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from espnet_cot.config.section import Section, stored_if_any

CENTROIDS = "centroids.safetensors"  # in stage 4's folder, and in a model folder


class SslSettings(Section):
    """One stream of k-means units from a layer of a self-supervised model."""

    model: str = "facebook/hubert-base-ls960"
    library: Literal["transformers", "espnet"] = "transformers"
    layer: NonNegativeInt | None = 9  # as the library numbers its hidden states; null is the final output
    clusters: Annotated[int, Field(ge=2, le=2**16)] = 500
    centroids: str | None = None  # a k-means to take, where stage 4 would fit one
    fit_frames: PositiveInt = 500_000  # the most that stage 4 holds in memory


class UnitSettings(Section):
    kind: Literal["mimi", "encodec", "dac", "espnet", "none"] = "mimi"  # the codec
    model: str = "kyutai/mimi"
    streams: PositiveInt = 8  # of the codec
    ssl: SslSettings | None = stored_if_any(None)  # its stream comes first

    @model_validator(mode="after")
    def _check_streams(self) -> Self:
        if not self.has_codec and not self.ssl:
            raise ValueError("with no codec, units need `ssl`")
        return self

    @property
    def has_codec(self) -> bool:
        return self.kind != "none"

    @property
    def all_streams(self) -> int:
        return self.streams * self.has_codec + bool(self.ssl)

    @property
    def once_fitted(self) -> Self:
        """Less what only says how the centroids came about."""
        usual = {name: SslSettings.model_fields[name].default for name in ("centroids", "fit_frames")}
        return self.model_copy(update={"ssl": self.ssl and self.ssl.model_copy(update=usual)})

    def renamed(self, rename: Callable[[str, str], str]) -> Self:
        """With each model that it names passed through `rename(name, role)`."""
        ssl = self.ssl and self.ssl.model_copy(update={"model": rename(self.ssl.model, "ssl")})
        return self.model_copy(update={"model": rename(self.model, "codec"), "ssl": ssl})

    def __str__(self) -> str:
        ssl = [f"{self.ssl.clusters} clusters of {self.ssl.model}, layer {self.ssl.layer}"] if self.ssl else []
        return " and ".join([*ssl, *[f"{self.model} with {self.streams} streams"] * self.has_codec])


class TokenizerIdentity(Section):
    """Stored with units and with models: they belong together only if `codebooks` is equal."""

    settings: UnitSettings
    codebooks: str  # a hash of the code vectors, which holds when a model is renamed or copied
    frame_rate: float
    codebook_size: int  # the largest
    smaller_codebooks: dict[str, int] = stored_if_any({})  # the sizes of the others, by stream

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.smaller_codebooks.get(str(n), self.codebook_size) for n in range(self.settings.all_streams))

    def __str__(self) -> str:
        return f"{self.settings} (codebooks {self.codebooks})"
