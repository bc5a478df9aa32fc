from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.accel.devices import on_all_cores
from espnet_cot.corpora.mini_voices import RATE, Voices
from espnet_cot.data.audio import resample
from espnet_cot.models.external.ctc import CtcRecogniser
from espnet_cot.models.external.piper import SeededVoice
from espnet_cot.models.external.whisper import load_whisper, spellings_of
from espnet_cot.recipes.dialogue.settings import ZeroShotSettings
from espnet_cot.scoring.selection import Selector
from tests.invented import NOISES, noise
from tests.pretrained import save_openai_whisper

SENTENCES = ["The kitchen light is now green.", "Please close the window.", "Your train is late today."]


@pytest.fixture(scope="module")
def spoken():
    voices = Voices(0)
    return [voices.say(text, "ljspeech", "agent") for text in SENTENCES]


def test_the_most_intelligible_sample_wins_and_those_after_a_perfect_one_are_not_synthesized(mimi, spoken):
    light, window, train = mimi.encode(spoken)
    samples = [[light, window, train], [light[:1], train[:12], light], [light, window, window]]
    selections = Selector(mimi, lambda: CtcRecogniser("facebook/wav2vec2-base-960h", "cpu")).select(
        samples, [SENTENCES[1], SENTENCES[2], None]
    )
    assert [(each.chosen, len(each.audio)) for each in selections] == [(1, 2), (1, 3), (1, 3)]


def test_the_selector_hears_a_long_clip_in_pieces(spoken, monkeypatch):
    monkeypatch.setattr("espnet_cot.models.external.ctc.LONGEST_ATTENDED", 4)
    clip = np.pad(resample(spoken[1], RATE, 16_000), (0, 12_000))
    heard = CtcRecogniser("facebook/wav2vec2-base-960h", "cpu").hear([np.tile(clip, 3), clip * 0])
    assert heard == [" ".join(["PLEASE CLOSE THE WINDOW"] * 3), ""]


@pytest.mark.parametrize("library", ["transformers", "openai-whisper"])
def test_the_judge_hears_silence_as_nothing_and_long_audio_whole(spoken, library, tmp_path):
    name = "openai/whisper-tiny"
    if library == "openai-whisper":
        pytest.importorskip("whisper", reason="needs the extra [whisper]")
        name = save_openai_whisper(tmp_path / "tiny.pt", name)
    assert spellings_of(name, library)["colour"] == "color"
    light, window, _ = (resample(clip, RATE, 16_000) for clip in spoken)
    gap = np.zeros(16_000 * 9, np.float32)
    long_audio = np.concatenate([light, gap, light, gap, light, gap, window])
    silence, nothing, short, long = load_whisper(name, library, "cpu").hear([gap, gap[:0], window, long_audio])
    assert (silence, nothing) == ("", "")
    assert "window" in short
    assert "kitchen" in long and "window" in long


@pytest.mark.parametrize(
    "load",
    [
        lambda: load_whisper("openai/whisper-tiny", "transformers", "cpu"),
        lambda: CtcRecogniser("facebook/wav2vec2-base-960h", "cpu"),
    ],
)
def test_the_judge_and_the_selector_hear_no_words_in_noise(spoken, load):
    *nothing, words = load().hear([*map(noise, NOISES), resample(spoken[1], RATE, 16_000) / 30])
    assert nothing == [""] * len(NOISES) and "window" in words.lower()


def test_the_selector_counts_bracketed_words_and_times_and_tells_a_missing_ending():
    as_it_is = SimpleNamespace(sample_rate=1, decode=list, hear=list)
    texts = ["Go (by train).", "At 10:30.", "Please go by train to the city."]
    samples = [["go", "go by train"], ["at ten 13", "at ten thirty"], ["please", "please go by train"]]
    selections = Selector(as_it_is, lambda: as_it_is).select(samples, texts)
    assert [(each.chosen, each.lacks_ending) for each in selections] == [(1, False), (1, False), (1, True)]


def test_the_cascade_s_voice_depends_on_its_seed_and_not_on_what_it_said_before():
    voice = SeededVoice(ZeroShotSettings().voice, 1, 1)
    first, other_seed, nothing, again = voice.decode([(SENTENCES[1], 1), (SENTENCES[1], 2), ("", 1), (SENTENCES[1], 1)])
    assert np.array_equal(first, again) and not np.array_equal(first, other_seed) and not len(nothing)
    heard = CtcRecogniser("facebook/wav2vec2-base-960h", "cpu").hear([resample(first, voice.sample_rate, 16_000)])
    assert heard == ["PLEASE CLOSE THE WINDOW"]


@pytest.mark.parametrize(
    ("heard", "chosen"),
    [(["a b c d e f", "g", "", "h i j k"], 0), (["", "", "red", "a red train", "the red train"], 3)],
)
def test_with_no_text_selection_favours_neither_short_nor_empty_samples(heard, chosen):
    as_it_is = SimpleNamespace(sample_rate=1, decode=list, hear=list)
    assert Selector(as_it_is, lambda: as_it_is).select([heard], [None])[0].chosen == chosen


@given(st.lists(st.tuples(st.lists(st.sampled_from(["a b", "a", "c"]), min_size=1, max_size=9), st.booleans())))
def test_hearing_several_samples_in_a_round_changes_nothing_and_at_most_doubles_the_work(exchanges):
    made, samples, texts = [], [own for own, _ in exchanges], ["a b" if known else None for _, known in exchanges]
    as_it_is = SimpleNamespace(sample_rate=1, decode=lambda clips: made.extend(clips) or clips, hear=list)
    selector = Selector(as_it_is, lambda: as_it_is)
    with on_all_cores():
        one_by_one = selector.select(samples, texts)
    needed = len(made)
    assert selector.select(samples, texts) == one_by_one
    assert len(made) - needed <= 2 * needed
