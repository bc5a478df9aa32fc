import pytest

from espnet_cot.scoring.spelled import Speller

spell = Speller(["rubout", "enter", "march", "go"])


@pytest.mark.parametrize(
    ("written", "heard", "words"),
    [
        ("RUBOUT G M E F THREE NINE", "Rub out GMEF39.", "rubout g m e f 3 9"),
        ("P I T T S B U R G H", "P-I-T-T-S-B-U-R-G-H", "p i t t s b u r g h"),
        ("FOUR TWO TWO OH EIGHT ONE SIX", "422-0816", "4 2 2 0 8 1 6"),
        ("ENTER SIXTY ONE", "Enter 61", "enter 6 1"),
        ("ENTER ONE", "enter 1", "enter 1"),
        ("ENTER NINE THOUSAND FIVE HUNDRED TEN", "Enter 9,510.", "enter 9 5 1 0"),
        ("MARCH THIRD NINETEEN TWENTY EIGHT", "March 3rd, 1928", "march 3 1 9 2 8"),
        ("S T O N E", "S.T.O.N.E.", "s t 0 n e"),
        ("G O L D", "GOLD", "go l d"),
        ("FIVE AND A HALF", "5 and a half", "5 5"),
        ("FIVE AND A HALF", "5 1/2", "5 5"),
        ("ONE AND A HALF", "1½", "1 5"),
        ("TEN THIRTY", "10:30", "1 0 3 0"),
        ("A ONE B", "A1B", "a 1 b"),
    ],
)
def test_the_corpus_s_spelling_and_whisper_s_come_out_alike(written, heard, words):
    assert spell(written) == spell(heard) == words


def test_a_wrong_letter_stays_wrong():
    assert spell("B D 3") != spell("P D 3") != spell("P D 2")
