"""The speech tokenizers, by the name that conf gives them."""

import functools
from collections.abc import Callable
from pathlib import Path

import torch

from espnet_cot.console.errors import UserError
from espnet_cot.units.centroids import read_centroids
from espnet_cot.units.codec import Codec
from espnet_cot.units.espnet_models import EspnetCodec
from espnet_cot.units.settings import CENTROIDS, TokenizerIdentity, UnitSettings
from espnet_cot.units.stacked import Stacked
from espnet_cot.units.tokenizer import SpeechTokenizer, identify
from espnet_cot.units.transformers_codecs import Dac, Encodec, Mimi

CODECS: dict[str, Callable[[UnitSettings, str], Codec]] = {
    "mimi": Mimi,
    "encodec": Encodec,
    "dac": Dac,
    "espnet": EspnetCodec,
}


@functools.lru_cache(maxsize=1)
def load_codec(settings: UnitSettings, device: str) -> Codec | None:
    return CODECS[settings.kind](settings, device) if settings.has_codec else None


def load_tokenizer(settings: UnitSettings, device: str, folder: Path) -> SpeechTokenizer:
    """`folder` holds the centroids, if it has an SSL stream."""
    codec = load_codec(settings, device)
    if settings.ssl:
        return Stacked(settings.ssl, torch.from_numpy(read_centroids(folder / CENTROIDS)), codec, device)
    assert codec is not None  # the settings ask for one or the other
    return codec


def load_identified(identity: TokenizerIdentity, device: str, folder: Path) -> SpeechTokenizer:
    """Load the tokenizer that made some units or trained some model, and make sure that it still is that one."""
    tokenizer = load_tokenizer(identity.settings, device, folder)
    found = identify(tokenizer, identity.settings)
    if found.codebooks != identity.codebooks:
        raise UserError(f"wrong speech tokenizer: {identity} is needed, but that name now gives {found}")
    return tokenizer
