"""The weights that the toolkit brings."""

import numpy as np
import pytest
import torch

from espnet_cot.data.audio import resample
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.models.talker.model import Talker
from espnet_cot.models.talker.settings import BUNDLED_TALKER, UNITS, TalkerDescription
from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics
from espnet_cot.units.catalog import load_identified

TEXTS = ["**Your total** is $42.50 🎉", "Dr. Watson arrives at 10:30.", "The garden is quiet in winter."]


@pytest.fixture(scope="module")
def shipped():
    talker = Talker(TalkerDescription.read(BUNDLED_TALKER)).eval()
    talker.load_weights(BUNDLED_TALKER)
    return talker, load_identified(talker.description.speech_tokenizer, "cpu", BUNDLED_TALKER)


def test_they_take_at_most_20_megabytes():
    assert 1e6 < sum(path.stat().st_size for path in BUNDLED_TALKER.iterdir()) <= 20e6


def test_each_voice_is_understood_and_is_the_nearest_to_its_own_recording(shipped):
    (talker, codec), whisper = shipped, Whisper("openai/whisper-tiny", "cpu")
    vectors, metrics = codec.codebooks.vectors, TextMetrics(None, SpokenNormaliser())
    assert len(talker.description.voices) >= 3
    for voice in talker.description.voices:
        units = [talker.latents.quantize(talker.speak(text, voice, None), vectors).numpy() for text in TEXTS]
        clips = codec.decode(units)
        assert metrics.pooled_wer(TEXTS, whisper.hear([resample(c, codec.sample_rate, 16_000) for c in clips])) <= 20
        [recorded] = codec.encode([np.concatenate(clips)])
        assert recorded.shape[1] == UNITS.streams
        assert talker.nearest_voice(talker.latents(torch.tensor(recorded, dtype=torch.int64), vectors)) == voice


def test_the_speller_says_a_word_that_the_dictionary_lacks(shipped):
    talker, _ = shipped
    assert talker.symbols("Brightwellham")[:4] == talker.symbols("bright")[:4]
    assert talker.symbols("🎉 ---") == []
