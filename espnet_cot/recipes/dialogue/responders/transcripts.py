"""The transcripts that a system is handed in place of its own: the true ones, or those with errors put in."""

from collections.abc import Sequence

import numpy as np

from espnet_cot.data.manifests import Exchange
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.recipes.dialogue.settings import TestSettings
from espnet_cot.scoring.corruption import corrupted


def given_transcripts(whole_set: Sequence[Exchange], settings: TestSettings) -> dict[str, str]:
    """By exchange; none if the system is to listen for itself. Wrong words come from the set's other turns."""
    if not settings.corruption:
        return {exchange.id: exchange.turn.text for exchange in whole_set if settings.true_transcript}
    words = sorted({word for exchange in whole_set for word in exchange.turn.text.split()})
    return {
        each.id: corrupted(
            each.turn.text, settings.corruption, words, np.random.default_rng(seed_from(each.id, "words"))
        )
        for each in whole_set
    }
