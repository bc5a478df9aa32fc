import numpy as np
import pytest

from espnet_cot.data.manifests import Exchange
from espnet_cot.scoring.metrics import TextMetrics, percent_with_interval
from espnet_cot.stages.score import exchange_ratios
from tests.invented import utterance

METRICS = TextMetrics({"colour": "color"})


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("It's twenty-five dollars, um, Colour.", "it is $25 color", (0, 4)),
        ("a red train", "a blue train now", (2, 3)),
        ("a red train", "", (3, 3)),
        ("um", "thank you", (2, 0)),
        ("", "", (0, 0)),
    ],
)
def test_word_errors_after_the_same_normaliser_on_both_sides(reference, hypothesis, expected):
    assert METRICS.word_errors(reference, hypothesis) == expected


def test_rouge_is_the_f_measure():
    scores = {kind: value for kind, (value, _) in METRICS.rouge("The red train left.", "train red the").items()}
    assert scores == pytest.approx({"rouge1": 6 / 7, "rouge2": 0, "rougeL": 2 / 7})


def test_errors_are_pooled_over_words_and_not_averaged_over_exchanges():
    assert percent_with_interval([(1, 1), (0, 9)], ["a", "a"], 10) == {"value": 10, "low": None, "high": None}


def test_the_interval_resamples_conversations():
    ratios = [(index // 10 % 2, 1) for index in range(400)]
    apart, together = (percent_with_interval(ratios, [str(i // size) for i in range(400)], 2000) for size in (1, 10))
    assert apart["high"] - apart["low"] == pytest.approx(2 * 1.96 * 50 / np.sqrt(400), rel=0.1)
    assert together["high"] - together["low"] == pytest.approx(2 * 1.96 * 50 / np.sqrt(40), rel=0.1)


def ratios_of(reply, first, selected, **texts):
    exchange = Exchange("x", utterance("A", 0, 1, "what color"), utterance("B", 1, 2, "dark red paint"))
    decoded = {
        "texts": {field: {"cleaned": text, "truncated": False} for field, text in texts.items()},
        "samples_truncated": [False],
    }
    return exchange_ratios(
        METRICS, exchange, decoded, {"spoken_text": reply, "silent": False}, {"first": first, "selected": selected}
    )


def test_speech_wer_is_against_the_system_s_own_text_and_rouge_against_the_human_s():
    ratios = ratios_of("light blue paint", "dark red paint", "light blue paint", transcript="what")
    assert (ratios["asr_wer"], ratios["speech_wer"], ratios["selected_speech_wer"]) == ((1, 2), (2, 3), (0, 3))
    assert (ratios["speech_rouge1"][0], ratios["selected_speech_rouge1"][0]) == pytest.approx((1, 1 / 3))


def test_an_empty_reply_stays_in_the_denominator_and_is_counted():
    ratios = ratios_of("", "", "", transcript="")
    assert (ratios["speech_wer"], ratios["speech_rouge1"], ratios["empty_share"]) == ((3, 3), (0, 1), (1, 1))


def test_a_system_without_reply_text_has_no_speech_wer():
    assert not [metric for metric in ratios_of(None, "red", "red") if "wer" in metric]
