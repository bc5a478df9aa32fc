import pytest
import torch
from transformers import AutoTokenizer

from espnet_cot.corpora.mini_voices import RATE, Voices
from espnet_cot.data.audio import resample
from espnet_cot.models.external.phrases import START, PhraseBias, count_phrases
from espnet_cot.models.external.whisper import Whisper

TINY = "openai/whisper-tiny"
ORDERS = [["I'd like a cortado, please."], ["One cortado, please."], ["A cortado with oat milk.", "Yes."]] * 10


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(TINY)


def test_a_phrase_is_learnt_only_from_three_conversations(tokenizer):
    phrases = count_phrases([["I am Kim"] * 5, ["I am Kim"], ["I am here"]], tokenizer, {})
    assert phrases == dict.fromkeys(["ĠI", "Ġam", f"{START} ĠI", "ĠI Ġam", f"{START} ĠI Ġam"], 3)
    assert count_phrases([["I see"]], tokenizer, phrases) == phrases | {"ĠI": 4, f"{START} ĠI": 4}


def test_words_trade_odds_only_among_themselves(tokenizer):
    *context, expected = tokenizer.encode(" like a cortado", add_special_tokens=False)
    scores, end = torch.zeros(3, len(tokenizer)), tokenizer.eos_token_id
    scores[1, 500] = 30  # Whisper is sure
    scores[2, :end] = -torch.inf  # a timestamp is due
    biased = PhraseBias(count_phrases(ORDERS, tokenizer, {}), tokenizer)(torch.tensor([context] * 3), scores)
    assert biased.argmax(dim=1)[:2].tolist() == [expected, 500]
    assert torch.allclose(biased.exp().sum(dim=1), torch.ones(3), atol=1e-4)
    assert torch.equal(biased[:, end:], scores.log_softmax(dim=1)[:, end:])


def test_whisper_hears_a_word_that_it_has_learnt_to_expect_and_other_speech_as_before(tokenizer):
    voices, texts = Voices(0), ["I'd like a cortado, please.", "The train leaves in the morning."]
    clips = [resample(voices.say(text, "john", "user"), RATE, Whisper.sample_rate) for text in texts]
    whisper = Whisper(TINY, "cpu", beams=4, phrases=count_phrases(ORDERS, tokenizer, {}))
    before, after = whisper.hear_each_way(clips, [None, whisper.bias])
    assert "cortado" not in before[0].lower() and "like a cortado" in after[0]
    assert before[1] == after[1] == texts[1]


@pytest.mark.parametrize(
    ("plain", "biased", "mended"),
    [
        ("A quarter though and a bagel.", "A cortado and a", "A cortado and a bagel."),
        ("One with goat milk.", "one with oat milk", "One with oat milk."),
        ("My name is Elizabeth.", "I'd like one, please.", "My name is Elizabeth."),
        ("A bagel.", "A bagel. Cortado, cortado.", "A bagel."),
        ("My number is on the card.", "I'd like a cortado.", "My number is on the card."),
        ("A zither.", "A xylophone.", "A zither."),
    ],
)
def test_only_a_rare_word_that_was_learnt_replaces_what_whisper_heard(tokenizer, plain, biased, mended):
    assert PhraseBias(count_phrases(ORDERS, tokenizer, {}), tokenizer).mend(plain, biased) == mended
