"""The speech tokenizers, by the name that conf gives them."""

import functools
from collections.abc import Callable

from espnet_cot.errors import UserError
from espnet_cot.units.mimi import Mimi
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings
from espnet_cot.units.tokenizer import SpeechTokenizer, identify

TOKENIZERS: dict[str, Callable[[UnitSettings, str], SpeechTokenizer]] = {"mimi": Mimi}


@functools.lru_cache(maxsize=1)
def load_tokenizer(settings: UnitSettings, device: str) -> SpeechTokenizer:
    return TOKENIZERS[settings.kind](settings, device)


def load_identified(identity: TokenizerIdentity, device: str) -> SpeechTokenizer:
    """Load the tokenizer that made some units or trained some model, and make sure that it still is that one."""
    tokenizer = load_tokenizer(identity.settings, device)
    found = identify(tokenizer, identity.settings)
    if found.codebooks != identity.codebooks:
        raise UserError(f"wrong speech tokenizer: {identity} is needed, but that name now gives {found}")
    return tokenizer
