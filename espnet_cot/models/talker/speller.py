"""Guesses how a word that the dictionary lacks is said, from its letters."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.functional import ctc_loss
from torch.nn.utils.rnn import pad_sequence

from espnet_cot.models.talker.layers import Stack, owners_of
from espnet_cot.models.talker.settings import StackShape
from espnet_cot.text.lexicon import Pronunciation
from espnet_cot.text.phonemes import PAUSES, SYMBOL_IDS, SYMBOLS

SLOTS = 2  # phonemes to a letter, as in x
BLANK = 0  # no word holds a pause


class Speller(nn.Module):
    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.letters, self.stack = nn.Embedding(26, shape.width), Stack(shape)
        self.head = nn.Linear(shape.width, SLOTS * len(SYMBOLS))

    def forward(self, words: list[str]) -> Tensor:
        """Words of a to z -> [SLOTS * letters, symbols]"""
        device = self.head.weight.device
        letters = torch.tensor(list("".join(words).encode()), device=device) - ord("a")
        states = self.stack(self.letters(letters), owners_of(list(map(len, words)), device))
        return self.head(states).view(-1, len(SYMBOLS)).float()

    def guess(self, word: str) -> Pronunciation:
        path = self([word]).argmax(dim=1).tolist()
        return tuple(SYMBOLS[symbol] for symbol, _ in itertools.groupby(path) if SYMBOLS[symbol] not in PAUSES)

    def loss(self, words: list[str], sounds: list[Pronunciation]) -> Tensor:
        lengths = [SLOTS * len(word) for word in words]
        logs = pad_sequence(list(self(words).log_softmax(dim=1).split(lengths)))
        targets = torch.tensor([SYMBOL_IDS[sound] for word_sounds in sounds for sound in word_sounds])
        sizes = torch.tensor(lengths), torch.tensor(list(map(len, sounds)))
        return ctc_loss(logs, targets, *sizes, BLANK, reduction="sum", zero_infinity=True)
