import numpy as np
import pytest
import torch
from transformers import SpeechT5FeatureExtractor, SpeechT5HifiGan, SpeechT5HifiGanConfig

from espnet_cot.console.errors import UserError
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.models.joint.settings import MelSettings, VocoderSettings
from espnet_cot.models.joint.vocoder import Vocoder
from tests.invented import babble

CLIP = babble(1, 16_000) + np.random.default_rng(0).normal(0, 0.01, 16_000).astype(np.float32)


@pytest.fixture
def hifigan(tmp_path):
    SpeechT5HifiGan(SpeechT5HifiGanConfig(upsample_initial_channel=32, initializer_range=0.1)).save_pretrained(tmp_path)
    return VocoderSettings(model=str(tmp_path))


def test_the_default_log_mel_is_that_of_speecht5():
    theirs = SpeechT5FeatureExtractor()(audio_target=CLIP, sampling_rate=16_000)["input_values"][0]
    assert LogMel(MelSettings())(CLIP) == pytest.approx(theirs, abs=1e-3)


def test_griffin_lim_gives_audio_with_the_log_mel_that_it_was_given():
    mel = (log_mel := LogMel(MelSettings()))(CLIP)
    errors = [np.abs(log_mel(log_mel.invert(mel, iterations)) - mel).mean() for iterations in (1, 32)]
    assert errors[1] < min(0.07, errors[0] * 0.8)


def test_a_pretrained_vocoder_gets_the_log_mel_as_it_is(hifigan):
    mel = LogMel(MelSettings())(CLIP)
    ours, nothing = Vocoder(hifigan, MelSettings(), "cpu").decode([mel, mel[:0]])
    theirs = SpeechT5HifiGan.from_pretrained(hifigan.model)(torch.from_numpy(mel)).detach().numpy()
    assert theirs.std() > 1e-3 and ours == pytest.approx(theirs, abs=1e-4)
    assert not nothing.any()


@pytest.mark.parametrize("change", [{"rate": 22_050}, {"bins": 64}, {"hop": 160}, {"window": 512}, {"highest": 8000.0}])
def test_a_vocoder_for_another_log_mel_is_refused(hifigan, change):
    [(key, value)] = change.items()
    with pytest.raises(UserError, match=rf"needs mel.{key}=\d+ \(not {value:g}\);"):
        Vocoder(hifigan, MelSettings(**change), "cpu")


def test_a_vocoder_s_own_feature_extractor_has_the_last_word(hifigan):
    SpeechT5FeatureExtractor(fmin=0).save_pretrained(hifigan.model)
    with pytest.raises(UserError, match=r"mel.lowest=0 \(not 80\)"):
        Vocoder(hifigan, MelSettings(), "cpu")


def test_in_blocks_hifigan_gives_the_same_audio_and_griffin_lim_as_good(hifigan, monkeypatch):
    mel = (log_mel := LogMel(MelSettings()))(np.concatenate([CLIP, CLIP[:3000] / 100] * 4))
    vocoders = [Vocoder(settings, MelSettings(), "cpu") for settings in (hifigan, VocoderSettings())]
    whole = [vocoder.decode([mel])[0] for vocoder in vocoders]
    monkeypatch.setattr("espnet_cot.models.joint.vocoder.LONGEST_BLOCK", 2)
    in_blocks = [vocoder.decode([mel[:9], mel])[1] for vocoder in vocoders]
    assert in_blocks[0] == pytest.approx(whole[0], abs=1e-4)
    assert not np.array_equal(in_blocks[1], whole[1])
    assert np.abs(log_mel(in_blocks[1]) - mel).mean() < 1.2 * np.abs(log_mel(whole[1]) - mel).mean()
