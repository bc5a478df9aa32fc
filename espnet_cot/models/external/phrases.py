"""What a domain's users say, as counts of short phrases, and the shallow fusion that makes Whisper expect them."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

Phrases = Mapping[str, int]  # pieces of the recogniser with spaces between, and how many conversations hold them

ORDER = 4  # pieces
FEWEST_CONVERSATIONS = 3  # rarer phrases are slips, or one person's details
MOST_PHRASES = 50_000
BACKOFF = 3  # uses that a context leaves to shorter ones, for each piece that has followed it
STRENGTH = 0.5  # the phrases' weight in the product with Whisper's own odds
UNEXPECTED = 1e-4  # pieces less likely than this are all treated alike
RARE_PIECE = 10_000  # pieces are numbered roughly by how common they are in English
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

    def choose(self, plain: str, biased: str) -> str:
        """The biased text, if it gains one of the domain's rare words. Other speech is thus heard as it always was."""
        return biased if self._rare_words(biased) - self._rare_words(plain) else plain

    def _rare_words(self, text: str) -> Counter[str]:
        found = Counter[str]()
        for word in re.findall(r"[^\W\d_]+", text):
            pieces = self._tokenizer.tokenize(f" {word}")
            numbers = self._tokenizer.encode(f" {word.lower()}", add_special_tokens=False)
            if " ".join(pieces[:ORDER]) in self._phrases and (len(numbers) > 1 or numbers[0] >= RARE_PIECE):
                found[word.lower()] += 1
        return found

    def _odds_after(self, context: tuple[int, ...]) -> np.ndarray:
        shorter = self._odds(context[1:]) if context else np.zeros(len(self._pieces))
        if not (followers := self._followers.get(context)):
            return shorter
        counts = BACKOFF * len(followers) * shorter
        counts[[*followers]] += [*followers.values()]
        return counts / (sum(followers.values()) + BACKOFF * len(followers))
