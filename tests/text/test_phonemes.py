# ruff: noqa: RUF001
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.text.lexicon import entries
from espnet_cot.text.phonemes import PAUSES, START, SYMBOL_IDS, symbols_of
from espnet_cot.text.spoken import spoken_form


def said(text):
    return "".join(symbols_of(spoken_form(text), lambda word: ("z", "ˈu")))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("the apple", "^ði ˈæpəl."),
        ("a record to record", "^ə ɹˈɛkɚd tə ɹɪkˈɔɹd."),
        ("Tell us about the US", "^tˈɛl ʌs əbˈaʊt ðə jˈuˈɛs."),
        ("NASA, FBI?", "^nˈæsə,ˈɛfbˈiˈaɪ?"),
        ("STOP IT NOW", "^stˈɑp ɪt nˈaʊ."),
        ("9 a.m.", "^nˈaɪn ˈeɪ ˈɛm."),
        ("Zorblax's xkcd", "^zˈuz ˈɛkskˈeɪsˈidˈi."),
    ],
)
def test_words_are_said_as_their_context_asks(text, wanted):
    assert said(text) == wanted


def test_every_phoneme_of_the_dictionary_is_a_symbol():
    assert {sound for sounds in entries().values() for sound in sounds.split()} <= SYMBOL_IDS.keys()


@given(st.text())
def test_any_text_gives_known_symbols_that_end_in_a_pause(text):
    symbols = symbols_of(spoken_form(text), lambda word: ())
    assert {*symbols} <= SYMBOL_IDS.keys()
    assert not symbols or (symbols[0] == START and symbols[-1] in PAUSES)
