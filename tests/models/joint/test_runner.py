import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.data.audio import speech_pieces
from espnet_cot.models.joint.alphabet import BLANK
from espnet_cot.models.joint.runner import Runner
from espnet_cot.models.joint.settings import DecodeSettings
from tests.invented import NOISES, babble, noise
from tests.tiny_joint import RATE, tiny_bundle, tones


@pytest.fixture(params=[{"stack": 2}, {"stack": 4, "fusion": "concatenate"}])
def runner(request, tmp_path, monkeypatch):
    monkeypatch.setattr("espnet_cot.models.joint.runner.PADDING", 100)  # so that any lengths share a batch
    bundle = tiny_bundle(**request.param)
    bundle.model.ctc_head.bias.data[BLANK] -= 1.5  # or all that it hears may be blank
    bundle.save(tmp_path)
    return Runner(tmp_path, DecodeSettings(thresholds=[0.5, 0.4, 0.3]), "cpu")


def test_batched_transcripts_equal_single_ones_after_every_pass(runner):
    clips = [babble(seconds, RATE, seed) for seed, seconds in enumerate((1.53, 0.03, 0.4, 5, 0.77))]
    together = runner.transcribe(clips, 4)
    assert together == [[runner.transcribe([clip], passes)[-1][0] for clip in clips] for passes in (1, 2, 3, 4)]
    assert together[0] != together[3] and all(together[0][2:])


def test_as_a_selector_it_hears_no_words_in_noise(runner):
    clips = [babble(1, RATE), *map(noise, NOISES)]
    assert sum(map(bool, runner.hear(clips, detect_speech=False))) > len(NOISES) / 2
    assert [bool(text) for text in runner.hear(clips)] == [True] + [False] * len(NOISES)


def test_batched_speech_equals_single_speech_after_every_pass(runner):
    texts = ["a", "abc dd cab", "", "b a d " * 9, "cc"]
    prompts = [runner.prompt(babble(0.3 * n, RATE, n)) if n else None for n in range(5)]
    together = runner.speak(texts, prompts, 4)
    for passes, mels in enumerate(together, 1):
        for text, prompt, mel in zip(texts, prompts, mels, strict=True):
            np.testing.assert_allclose(runner.speak([text], [prompt], passes)[-1][0], mel, atol=1e-4)
    changed = [(together[n][3] != together[n + 1][3]).mean() for n in range(3)]
    assert changed == pytest.approx([0.75, 0.5, 0.25], abs=0.25) and changed == sorted(changed, reverse=True)


def test_the_voice_prompt_changes_the_speech(runner):
    low, high = runner.speak(["abc"] * 2, [runner.prompt(tones(text)) for text in ("a a", "d d")], 1)[0]
    assert low.shape != high.shape or np.abs(low - high).max() > 1e-3


@given(st.integers(0, 99), st.floats(1.5, 4))
def test_long_audio_is_cut_in_its_pauses_and_loses_no_sound(seed, longest):
    clip = tones(" ".join(np.random.default_rng(seed).choice([*"abcd"], 40)), seed)
    pieces = speech_pieces(np.concatenate([clip, np.zeros(9 * RATE, np.float32), clip]), RATE, longest)
    assert max(map(len, pieces)) <= (longest + 0.02) * RATE
    assert all(np.abs(piece[:40]).max() < 0.01 < np.abs(piece).max() for piece in pieces)
    assert sum(np.square(piece).sum() for piece in pieces) == pytest.approx(2 * np.square(clip).sum(), rel=1e-4)


def test_background_is_left_out_however_little_speech_there_is():
    clip = np.random.default_rng(0).normal(0, 2e-3, 120 * RATE).astype(np.float32)
    speech = tones("a b c")
    clip[50 * RATE : 50 * RATE + len(speech)] += speech
    assert all(np.abs(piece).max() > 0.2 for piece in speech_pieces(clip, RATE, 6)) and speech_pieces(clip, RATE, 6)
