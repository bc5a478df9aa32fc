"""What a domain's users say, as counts of short phrases, and the shallow fusion that makes Whisper expect them."""

import difflib
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from espnet_cot.text.stretches import aligned_stretches, bare_words

Phrases = Mapping[str, int]  # pieces of the recogniser with spaces between, and how many conversations hold them

ORDER = 4  # pieces
FEWEST_CONVERSATIONS = 3  # rarer phrases are slips, or one person's details
MOST_PHRASES = 50_000
BACKOFF = 3  # uses that a context leaves to shorter ones, for each piece that has followed it
STRENGTH = 0.75  # the phrases' weight in the product with Whisper's own odds
UNEXPECTED = 1e-4  # pieces less likely than this are all treated alike
RARE_PIECE = 10_000  # pieces are numbered roughly by how common they are in English
SHORT_STRETCH = 4  # words
MARKS = ".,?!"
START = "<|notimestamps|>"


def count_phrases(conversations: Iterable[Iterable[str]], tokenizer: Any, earlier: Phrases) -> dict[str, int]:
    """Each conversation is its user's turns. They add to those that a model has learnt `earlier`."""
    counts = Counter(earlier)
    for turns in conversations:
        said = [[START, *tokenizer.tokenize(f" {turn}")] for turn in turns]
        spans = ((pieces, end, size) for pieces in said for end in range(2, len(pieces) + 1) for size in range(ORDER))
        counts.update({" ".join(pieces[max(end - 1 - size, 0) : end]) for pieces, end, size in spans})
    commonest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MOST_PHRASES]
    return {phrase: count for phrase, count in commonest if count >= FEWEST_CONVERSATIONS}


class PhraseBias:
    """A logits processor: an n-gram model of the phrases, with Witten-Bell smoothing, times Whisper's own odds.

    Words only trade odds among themselves. So one that Whisper is sure of costs nothing, expected or not, and where
    the speech ends is for Whisper alone to say.
    """

    def __init__(self, phrases: Phrases, tokenizer: Any) -> None:
        self._phrases, self._tokenizer = phrases, tokenizer
        self._followers: dict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
        columns: dict[int, int] = {}
        for phrase, count in phrases.items():
            *context, piece = tokenizer.convert_tokens_to_ids(phrase.split(" "))
            if piece < tokenizer.eos_token_id:  # and not a marker that someone typed
                self._followers[tuple(context)][columns.setdefault(piece, len(columns))] = count
        self._pieces = torch.tensor([*columns], dtype=torch.int64)
        self._first_special = tokenizer.eos_token_id
        self._odds = functools.lru_cache(1024)(self._odds_after)

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        """[beams, pieces so far], [beams, vocabulary] -> [beams, vocabulary]"""
        odds = np.stack([self._odds(tuple(context)) for context in written[:, 1 - ORDER :].tolist()])
        bonus = torch.from_numpy(STRENGTH * np.log1p(odds / UNEXPECTED)).to(scores)
        words, others = scores.log_softmax(dim=1).tensor_split([self._first_special], dim=1)
        biased = words.index_add(1, self._pieces.to(scores.device), bonus)
        total_before, total_after = (each.logsumexp(dim=1, keepdim=True) for each in (words, biased))
        return torch.cat([biased + (total_before - total_after).nan_to_num(), others], dim=1)

    def mend(self, plain: str, biased: str) -> str:
        """The plain text, but for the stretches in which the biased one has a rare word of the domain instead.

        The bias also bends common words, and harms speech about anything else. Kept to rare ones, it seldom can.
        """
        words = []
        for heard, expected in aligned_stretches(plain, biased):
            if _may_be_misheard(heard, expected) and self._rare_words(expected) - self._rare_words(heard):
                marks = heard[-1][len(heard[-1].rstrip(MARKS)) :]  # which suit the words that follow
                words += [*expected[:-1], expected[-1].rstrip(MARKS) + marks]
            else:
                words += heard
        return " ".join(words)

    def _rare_words(self, words: list[str]) -> set[str]:
        """Those that are among the phrases."""
        found = set()
        for word in re.findall(r"[^\W\d_]+", " ".join(words)):
            numbers = self._tokenizer.encode(f" {word.lower()}", add_special_tokens=False)
            is_rare = len(numbers) > 1 or numbers[0] >= RARE_PIECE
            if is_rare and " ".join(self._tokenizer.tokenize(f" {word}")[:ORDER]) in self._phrases:
                found.add(word.lower())
        return found

    def _odds_after(self, context: tuple[int, ...]) -> np.ndarray:
        shorter = self._odds(context[1:]) if context else np.zeros(len(self._pieces))
        if not (followers := self._followers.get(context)):
            return shorter
        counts = BACKOFF * len(followers) * shorter
        counts[[*followers]] += [*followers.values()]
        return counts / (sum(followers.values()) + BACKOFF * len(followers))


def _may_be_misheard(heard: list[str], expected: list[str]) -> bool:
    """A long stretch that shares under half its letters comes of a search that has lost the speech."""
    is_alike = difflib.SequenceMatcher(None, "".join(bare_words(heard)), "".join(bare_words(expected))).ratio() >= 0.5
    return bool(heard) and (is_alike or max(len(heard), len(expected)) <= SHORT_STRETCH)
