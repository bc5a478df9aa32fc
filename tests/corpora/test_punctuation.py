from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.corpora.punctuation import Restorer, with_form_of

WORDS = st.lists(
    st.sampled_from(["i", "I", "do", "Do,", "not", "not.", "f.", "F", "an-", "An", '"so"', "?", "é"]), max_size=12
)


def bare(text):
    return [word.rstrip(".,?!;:").lower() for word in text.split()]


def test_words_that_the_model_changed_dropped_or_added_stay_as_they_were():
    assert with_form_of("um i i wanna go to ohio", 'Sure: "I want to go to Ohio."') == "um I i wanna go to Ohio."


@given(WORDS, WORDS)
def test_no_answer_changes_a_word(words, answer):
    assert bare(with_form_of(" ".join(words), " ".join(answer))) == bare(" ".join(words))


def test_a_real_model_adds_case_and_punctuation():
    texts = ["we went to paris last year", "uh do you like it"]
    restored = Restorer("HuggingFaceTB/SmolLM2-135M-Instruct", "cpu").restore(texts)
    assert "Paris" in restored[0] and restored[1].endswith("?")
    assert [*map(bare, restored)] == [*map(bare, texts)]
