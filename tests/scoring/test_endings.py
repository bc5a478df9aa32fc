import numpy as np
import pytest

from espnet_cot.scoring.endings import is_too_short, lacks_ending, sounding_seconds
from espnet_cot.scoring.metrics import SpokenNormaliser
from tests.invented import babble

TEXT = "I need a train to Paris on Monday at 10:30, and a hotel near the station."


@pytest.mark.parametrize(
    ("text", "seconds", "flagged"),
    [
        (TEXT, 1, True),
        (TEXT, 2.5, False),
        ("412-555-0123", 0.6, True),
        ("You know what?", 0.3, False),
        ("No.", 0, True),
        ("", 0, False),
    ],
)
def test_speech_is_too_short_only_beyond_any_human_rate(text, seconds, flagged):
    assert is_too_short(text, seconds) == flagged


def test_silence_after_the_speech_does_not_count():
    assert sounding_seconds(np.pad(babble(1), (0, 40_000)), 8000) < 1.3


@pytest.mark.parametrize(
    ("heard", "flagged"),
    [
        ("I need a train to Paris on Monday at ten thirty and a", True),
        ("I need the train to Paris on Mon", True),
        ("I need a train to Paris on Monday at ten thirty and a hotel near", False),
        ("I need a train and a hotel near the station", False),
        ("Thank you very much.", False),
        ("", False),
    ],
)
def test_an_ending_is_lacking_where_what_is_heard_follows_the_text_and_stops(heard, flagged):
    assert lacks_ending(TEXT, heard, SpokenNormaliser()) == flagged
