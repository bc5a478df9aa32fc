import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from espnet_cot.text.spoken import spoken_form

WORD = r"[A-Za-z]+(?:'[A-Za-z]+)*[,.?!]?"
ALLOWED = re.compile(rf"(?:{WORD}(?: {WORD})*)?")
CASES = {
    "": "",
    "NASA and the FBI don't mind.": "NASA and the FBI don't mind.",
    "1,204,005": "one million two hundred four thousand five",
    "It is -3.05 or .5.": "It is minus three point zero five or point five.",
    "the 21st and 100th": "the twenty first and one hundredth",
    "1/2, 3/4, 5 1/2, 2⅓": "one half, three quarters, five and a half, two and a third",
    "open 24/7": "open twenty four seven",
    "4.2% or 10-15%": "four point two percent or ten to fifteen percent",
    "1914\u20131918": "nineteen fourteen to nineteen eighteen",
    "500-1000": "five hundred to one thousand",
    "1905, 1900, 2007, 2027": "nineteen oh five, nineteen hundred, two thousand seven, twenty twenty seven",
    "1234 people": "one thousand two hundred thirty four people",
    "the 1980s and '90s": "the nineteen eighties and nineties",
    "$12.50, $1, $0.01": "twelve dollars and fifty cents, one dollar, one cent",
    "£3.20 or ¥500 or 5 €": "three pounds and twenty pence or five hundred yen or five euros",
    "$1.5 million, $5k": "one point five million dollars, five thousand dollars",
    "$5-$10/month": "five to ten dollars per month",
    "a $5 bill": "a five dollar bill",
    "$5 dollars": "five dollars",
    "a $5 million-dollar home": "a five million dollar home",
    "10:30, 6:05, 9:00, 14:00": "ten thirty, six oh five, nine o'clock, fourteen hundred",
    "At 7:00 a.m. sharp": "At seven Ay M sharp",
    "Come at 5pm. Bob will.": "Come at five P M. Bob will.",
    "Come at 5 p.m. Monday": "Come at five P M Monday",
    "Come at 5 p.m. We close at 6 p.m.": "Come at five P M. We close at six P M.",
    "9am-5pm": "nine Ay M to five P M",
    "2027-01-05": "January fifth, twenty twenty seven",
    "1/5/2027": "January fifth, twenty twenty seven",
    "Jan. 5, 2027": "January fifth, twenty twenty seven",
    "25/12/2020": "the twenty fifth of December, twenty twenty",
    "on 5 January.": "on the fifth of January.",
    "the 4th of July": "the fourth of July",
    "555-0123": "five five five, zero one two three",
    "(412) 555-0123": "four one two, five five five, zero one two three",
    "007 and 8675309": "zero zero seven and eight six seven five three zero nine",
    "Call 911.": "Call nine one one.",
    "1 km, 2kg, 55 mph": "one kilometer, two kilograms, fifty five miles per hour",
    "-1°C and 6 ft": "minus one degree Celsius and six feet",
    "a 5 km run over 20 m²": "a five kilometer run over twenty square meters",
    "Dr. Lee, Mr. and Mrs. Day": "Doctor Lee, Mister and Missus Day",
    "Ask Dr Who": "Ask Doctor Who",
    "On Maple Dr I fell": "On Maple Drive I fell",
    "Visit St. Paul on Maple St. today": "Visit Saint Paul on Maple Street today",
    "fruit, e.g. figs, i.e., food, etc.": "fruit, for example figs, that is, food, et cetera.",
    "us vs. them on bus No. 5": "us versus them on bus number five",
    "No. 5 is mine": "number five is mine",
    "Henry VIII and World War II": "Henry the Eighth and World War Two",
    "Queen Elizabeth I died": "Queen Elizabeth the First died",
    "I told Mary I would": "I told Mary I would",
    "The Book I read": "The Book I read",
    "The answer is no. 5 came.": "The answer is no. five came.",
    "10 / 2": "ten divided by two",
    "a.m.": "Ay M",
    "U.S.A.": "U S Ay",
    "B12": "B twelve",
    "A4": "Ay four",
    "A dog needs vitamin A daily.": "A dog needs vitamin Ay daily.",
    "John F. Kennedy": "John F Kennedy",
    "Take plan B. Nobody minds.": "Take plan B. Nobody minds.",
    "Q&A": "Q and Ay",
    "2 + 2 = 4, 3 \u00d7 x, 2*3*4": "two plus two equals four, three times X, two times three times four",
    "#1 @home, his/her": "number one at home, his slash her",
    "jo.b@example.com.": "jo dot B at example dot com.",
    "See https://www.example.org/a-b.": "See W W W dot example dot org slash Ay dash B.",
    "\u201cCafé\u201d isn\u2019t naïve, Straße": "Cafe isn't naive, Strasse",
    "Wait: well-known (really) — yes; no?!": "Wait, well known, really, yes, no?",
    "# Title\n\n**Do** *this*:\n1. One\n2. [Two](http://x.org)\n- `three`": "Title. Do this. One. Two. three.",
    "```python\nprint\n```\nDone": "print. Done.",
    "| Name | Age |\n|---|---|\n| Al | 3 |": "Name, Age. Al, three.",
    "1945.": "nineteen forty five.",
    "42. That is all.": "forty two. That is all.",
    "Hi 😀 你好 there<br>now": "Hi there now",
}


@pytest.mark.parametrize(("written", "said"), CASES.items())
def test_text_is_read_as_a_person_would_say_it(written, said):
    assert spoken_form(written) == said


FRAGMENTS = st.sampled_from([*"0123456789$€%.,:/-' \n#*|>^", "Jan", "th", "pm", "km", "00", "2027", "Henry ", "IV"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.lists(FRAGMENTS, max_size=20).map("".join))
def test_any_text_gives_only_words_and_four_marks(text):
    assert ALLOWED.fullmatch(spoken_form(text))


@pytest.mark.parametrize("run", ["9", "$9", "9,999", "9.", "a.", "a@", "![", "*a", " ", "-"])
def test_a_long_run_is_read(run):
    assert ALLOWED.fullmatch(spoken_form(run * (6000 // len(run))))


def test_text_without_numbers_does_not_wait_for_inflect():
    code = "import sys, espnet_cot.text.spoken as s; s.spoken_form('Hi, Dr. Lee.'); assert 'inflect' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
