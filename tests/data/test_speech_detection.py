import numpy as np
import pytest

from espnet_cot.data import speech_detection
from espnet_cot.data.clips import load_clip
from espnet_cot.data.speech_detection import RATE, has_speech, speech_spans
from tests.invented import NOISES, babble, noise


@pytest.mark.parametrize("rms", [0.003, 0.03, 0.3])
@pytest.mark.parametrize("kind", NOISES)
def test_noise_at_any_level_is_an_empty_clip_unless_detection_is_off(kind, rms):
    audio = noise(kind, rms=rms), RATE
    assert (
        len(load_clip(audio, 24_000, 30).samples) == 0 < len(load_clip(audio, 24_000, 30, detect_speech=False).samples)
    )


@pytest.mark.parametrize("start", [0, 2.8, 3.8, 9.5])
def test_a_quiet_word_is_found_anywhere_in_noise(start):
    clip, word = noise("pink", 10, rms=3e-4), babble(0.5, RATE) / 30
    clip[int(start * RATE) :][: len(word)] += word
    assert has_speech(clip, RATE)


def test_the_search_stops_at_the_first_speech(monkeypatch):
    windows, is_speech = [], speech_detection._is_speech
    monkeypatch.setattr(speech_detection, "_is_speech", lambda *given: windows.append(1) or is_speech(*given))
    assert has_speech(np.tile(babble(1, RATE), 600), RATE) and len(windows) == 1


def test_spans_are_parted_by_pauses():
    spans = speech_spans(np.tile(np.pad(babble(1, RATE), RATE), 2), pause=0.5, longest=30)
    assert [end / RATE for span in spans for end in (span.start, span.stop)] == pytest.approx([1, 2, 4, 5], abs=0.3)
