"""The text metrics whose normaliser suits a judge."""

import functools

from espnet_cot.models.external.whisper import spellings_of
from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics
from espnet_cot.scoring.spelled import Speller


@functools.lru_cache(maxsize=1)
def metrics_for(judge: str, library: str, whole_words: tuple[str, ...] | None) -> TextMetrics:
    if whole_words is not None:
        return TextMetrics(None, Speller(whole_words))
    spellings = spellings_of(judge, library)
    # The paper's judge goes with the paper's normaliser.
    return TextMetrics(spellings) if library == "openai-whisper" else TextMetrics(None, SpokenNormaliser(spellings))
