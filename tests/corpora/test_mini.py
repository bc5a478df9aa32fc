import re

import numpy as np

from espnet_cot.corpora.mini_script import KINDS, Recall, recall_script, script
from espnet_cot.corpora.mini_voices import Voices
from espnet_cot.files.fingerprints import fingerprint


def sentences(set_name, size):
    return {text for lines in script(set_name, size) for text in (lines.turn, lines.reply)}


def words(texts):
    return {word for text in texts for word in re.findall(r"\w+", text.lower())}


def test_no_sentence_is_in_two_sets_however_large_they_grow():
    train, dev, test = (sentences(name, 10_000) for name in ("train", "dev", "test"))
    assert not (train & dev or train & test or dev & test)


def test_training_holds_every_word_of_the_test_set():
    assert words(sentences("test", 100)) <= words(sentences("train", 800))


def test_the_test_set_is_varied():
    assert len(KINDS) >= 8
    assert len(words(sentences("test", 100))) >= 100
    assert len({lines.reply for lines in script("test", 100)}) == 100


def test_the_test_set_is_fixed():
    assert fingerprint(script("test", 100)) == "dcc0f47866e12ff0"


def test_a_turn_has_one_right_reply():
    replies = {}
    for lines in script("train", 5000):
        assert replies.setdefault(lines.turn, lines.reply) == lines.reply


def test_the_voices_follow_their_seed():
    first, again, other = (Voices(seed).say("Here is the green jacket.", "john", "user") for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_recall_question_needs_a_word_of_an_earlier_turn_and_its_calls_are_held_out():
    lines = recall_script("test", 34)
    for call in (lines[start : start + 5] for start in range(0, len(lines), 5)):
        for question in call[2:]:
            assert question.needed_word in call[0].turn + call[1].turn and question.needed_word in question.reply
            assert question.needed_word not in question.turn
    requests = [
        {each.turn for each in own if not isinstance(each, Recall)} for own in (lines, recall_script("train", 999))
    ]
    assert not requests[0] & (requests[1] | sentences("train", 10_000))
