import numpy as np
import pytest

from espnet_cot.corpora.mini_voices import RATE, Voices
from espnet_cot.data.audio import resample
from espnet_cot.recognisers.whisper import Whisper
from espnet_cot.scoring.selection import Selector

SENTENCES = ["The kitchen light is now green.", "Please close the window.", "Your train is late today."]


@pytest.fixture(scope="module")
def spoken():
    voices = Voices(0)
    return [voices.say(text, "ljspeech", "agent") for text in SENTENCES]


def test_the_most_intelligible_sample_wins_and_those_after_a_perfect_one_are_not_synthesized(mimi, spoken):
    light, window, train = mimi.encode(spoken)
    samples = [[light, window, train], [light[:1], train[:12], light], [light, window, window]]
    selections = Selector(mimi, "facebook/wav2vec2-base-960h", "cpu").select(
        samples, [SENTENCES[1], SENTENCES[2], None]
    )
    assert [(each.chosen, len(each.audio)) for each in selections] == [(1, 2), (1, 3), (1, 3)]


def test_the_judge_hears_silence_as_nothing_and_long_audio_whole(spoken):
    light, window, _ = (resample(clip, RATE, 16_000) for clip in spoken)
    gap = np.zeros(16_000 * 9, np.float32)
    long_audio = np.concatenate([light, gap, light, gap, light, gap, window])
    silence, nothing, short, long = Whisper("openai/whisper-tiny", "cpu").hear([gap, gap[:0], window, long_audio])
    assert (silence, nothing) == ("", "")
    assert "window" in short
    assert "kitchen" in long and "window" in long
