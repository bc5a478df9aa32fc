from pathlib import Path

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from espnet_cot.scoring.corruption import corrupted
from espnet_cot.scoring.figures import Figures, Output, Unavailable
from espnet_cot.scoring.kinds import kind_of
from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics
from espnet_cot.scoring.statistics import Resampler
from tests.invented import WORDS

METRICS = TextMetrics({"colour": "color"})
SPOKEN = TextMetrics(normalise=SpokenNormaliser({"kilometres": "kilometers"}))
HUMAN = ["It's twenty-five dollars.", "The red train left early, um, today.", "A big colour picture", "Go home now."]
SYSTEM = ["it is $26", "Today the red trains departed early.", "a large color picture of it", ""]


def pooled(metric, ratios):
    return Resampler(["call"] * len(ratios), 1).interval(ratios, kind_of(metric))["value"]


def figures_of(outputs, **measured):
    """Each clip is heard as its own name."""

    def measure(name, items):
        if name == "judge":
            return [item.name.strip("_") for item in items]
        if name not in measured:
            raise Unavailable(f"/home/someone/my models/{name}: out of reach", name)
        return [measured[name][item] for item in items]

    return Figures(outputs, METRICS, measure)


def spoken(reply, first, selected, **more):
    audio = {"speech": Path(f"_{first}"), "selected_speech": Path(f"_{selected}")}
    return Output({"transcript": "what color", "reply": "dark red paint"}, spoken_text=reply, audio=audio, **more)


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


@pytest.mark.parametrize(
    "forms",
    [
        ("ten thirty", "10:30"),
        ("nine o'clock", "9:00", "9 o'clock"),
        ("six oh five a m", "six oh five AM", "6:05 a.m.", "6:05am", "6.05 AM"),
        ("one p.m.", "1 PM", "1:00 p.m."),
        ("five five five oh one two three", "555-0123", "5550123"),
        ("four one two five five five zero one two three", "(412) 555-0123", "412-555-0123"),
        ("five and a half", "5 and a half", "5.5", "5 1/2", "5½"),
        ("three quarters", "3/4"),
        ("twelve dollars and fifty cents", "12 dollars 50 cents", "$12.50"),
        ("one point five million dollars", "$1.5 million", "$1,500,000"),
        ("a hundred and five", "one hundred five", "105"),
        ("January fifth twenty twenty seven", "Jan. 5, 2027", "January the 5th, 2027", "2027-01-05"),
        ("the fifth of January", "5 January", "5th of January"),
        ("May first", "May one", "May 1"),
        ("five kilometres", "5 km", "5km"),
        ("minus six degrees Celsius", "-6°C"),
        ("ten to fifteen per cent", "10-15%"),
        ("the nineteen eighties", "the 1980s"),
        ("vitamin a", "Vitamin A."),
        ("yes", "Um, yes [laughter] (coughs)"),
        ("yes", "[BLANK_AUDIO] yes <unk> (upbeat music)"),
        ("go to Paris in France", "Go to [Paris] (in France)."),
    ],
)
def test_the_same_spoken_words_are_alike_however_they_are_written(forms):
    assert len({SPOKEN.normalise(form) for form in forms}) == 1


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("10:30", "ten thirteen"),
        ("5 a.m.", "five p.m."),
        ("555-0123", "555-0124"),
        ("5 km", "five miles"),
        ("5.5", "55"),
        ("May 5", "May sixth"),
        ("yes", "yes спасибо"),
        ("yes", "yes (tomorrow)"),
    ],
)
def test_other_spoken_words_stay_wrong(reference, hypothesis):
    assert SPOKEN.word_errors(reference, hypothesis)[0] == 1


def test_whisper_s_own_normaliser_is_kept_for_the_paper_s_figures():
    text = "At 10:30 a.m., 5 km"
    assert TextMetrics().normalise(text) == EnglishTextNormalizer({})(text) != SPOKEN.normalise(text)


def test_text_metrics_agree_with_their_libraries_with_an_empty_output_among_them(wordnet):
    outputs = [
        Output({"transcript": human, "reply": human}, {"transcript": ours, "reply": ours})
        for human, ours in zip(HUMAN, SYSTEM, strict=True)
    ]
    ours = {metric: pooled(metric, ratios) for metric, ratios in figures_of(outputs, wordnet={}).ratios.items()}
    human, system = ([EnglishTextNormalizer({"colour": "color"})(text) for text in side] for side in (HUMAN, SYSTEM))
    pairs, rouges = list(zip(human, system, strict=True)), ["rouge1", "rouge2", "rougeL"]
    expected = {
        "asr_wer": jiwer.wer(human, system),
        "asr_cer": jiwer.cer(human, system),
        "text_meteor": np.mean([meteor_score([wanted.split()], found.split()) for wanted, found in pairs]),
        **{f"text_{kind}": np.mean([RougeScorer(rouges).score(*p)[kind].fmeasure for p in pairs]) for kind in rouges},
    }
    assert {metric: ours[metric] / 100 for metric in expected} == pytest.approx(expected)
    assert METRICS.meteor("a red car", "a red auto")[0] > METRICS.meteor("a red car", "a red hat")[0]


@given(st.lists(st.lists(st.sampled_from(WORDS[:4]), min_size=2, max_size=6), min_size=1, max_size=6))
def test_distinct_n_is_over_the_whole_set(texts):
    bigrams = [tuple(words[start : start + 2]) for words in texts for start in range(len(words) - 1)]
    ratios = METRICS.distinct([" ".join(words) for words in texts], 2)
    assert pooled("distinct2", ratios) == pytest.approx(100 * len(set(bigrams)) / len(bigrams))
    assert pooled("distinct2", [*ratios, *METRICS.distinct([""], 2)]) < pooled("distinct2", ratios)


def test_speech_wer_is_against_the_system_s_own_text_and_rouge_against_the_human_s():
    output = spoken("light blue paint", "dark red paint", "light blue paint", texts={"transcript": "what"})
    ratios = {metric: own for metric, [own] in figures_of([output]).ratios.items()}
    assert (ratios["asr_wer"], ratios["speech_wer"], ratios["selected_speech_wer"]) == ((1, 2), (2, 3), (0, 3))
    assert (ratios["speech_rouge1"][0], ratios["selected_speech_rouge1"][0]) == pytest.approx((1, 1 / 3))


def test_an_empty_reply_stays_in_the_denominator():
    references = {"speaker": Path("prompt")}
    vectors = {Path("_"): None, Path("prompt"): [1.0]}
    ratios = figures_of([spoken("", "", "", references=references)], speaker=vectors).ratios
    wanted = {"speech_wer": [(3, 3)], "speech_rouge1": [(0, 1)], "speech_speaker_similarity": [(0, 1)]}
    assert {metric: ratios[metric] for metric in wanted} == wanted


def test_speech_that_stops_before_its_text_is_counted_by_its_length_or_by_what_is_heard():
    text = "the dark red paint is on the top shelf"
    outputs = [spoken(text, "the dark red paint", text), spoken(text, text, "what", seconds={"selected_speech": 0.3})]
    ratios = figures_of(outputs).ratios
    assert ratios["speech_unfinished_share"] == [(1, 1), (0, 1)] == ratios["selected_speech_unfinished_share"][::-1]


def test_sound_with_no_words_is_an_empty_reply():
    outputs = [spoken("red", heard, heard, plain={"empty_share": (0, 1)}) for heard in ("", "red")]
    assert figures_of(outputs).ratios["empty_share"] == [(1, 1), (0, 1)]


def test_a_system_without_reply_text_has_no_speech_wer():
    assert not [metric for metric in figures_of([spoken(None, "red", "red")]).ratios if "wer" in metric]


def test_a_metric_without_its_model_has_a_reason_and_no_figure():
    figures = figures_of([spoken("red", "red", "red")])
    assert figures.not_computed["speech_utmos"] == "LOCAL_PATH: out of reach"
    assert not figures.not_computed.keys() & figures.ratios.keys()


def test_corruption_reaches_its_rate_and_keeps_the_errors_of_lower_rates():
    vocabulary = [first + second for first in WORDS for second in WORDS]
    words = [f"{word}{letter}" for word in vocabulary for letter in "abcdefghij"]
    low, high = (corrupted(" ".join(words), rate, vocabulary, np.random.default_rng(0)) for rate in (0.1, 0.4))
    assert [jiwer.wer(" ".join(words), text) for text in (low, high)] == pytest.approx([0.1, 0.4], abs=0.04)
    assert {*words} - {*low.split()} < {*words} - {*high.split()}
