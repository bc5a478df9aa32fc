"""Text as symbols: its characters, with a blank before, between and after them."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

import numpy as np
import numpy.typing as npt

Symbols = npt.NDArray[np.int64]

BLANK = 0
# Only marks that nobody says aloud. & and % stay, and so does the point of 1.5.
SILENT_MARKS = re.compile(
    r"""[;:!?"()\[\]{}_\-\u2010-\u2015\u201c-\u201f«»¿¡]|[.,](?!\d)|(?<!\d)[.,]|(?<!\w)'|'(?!\w)"""
)


def plain(text: str) -> str:
    """Lower case, with no punctuation."""
    text = re.sub("[\u2018\u2019]", "'", unicodedata.normalize("NFKC", text).lower())
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return " ".join(SILENT_MARKS.sub(" ", visible).split())


def text_pieces(text: str, longest: int) -> list[str]:
    """Plain, and of at most `longest` characters. A longer text is cut after its sentences and clauses, then words."""
    if len(whole := plain(text)) <= longest:
        return [whole] if whole else []
    pieces: list[str] = []
    for clause in filter(None, map(plain, re.split(r"(?<=[.,;:!?])\s", text))):
        if pieces and len(pieces[-1]) + len(clause) < longest:
            pieces[-1] += f" {clause}"
        else:
            pieces += textwrap.wrap(clause, longest)
    return pieces


class Alphabet:
    def __init__(self, characters: str) -> None:
        self.characters, self._ids = characters, {character: n for n, character in enumerate(characters, 1)}
        self.size = self.mask = len(characters) + 1  # the mask is read, but never written

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Alphabet":
        return cls("".join(sorted({" "}.union(*map(plain, texts)))))

    def unknown(self, text: str) -> list[str]:
        return sorted({*plain(text)} - self._ids.keys())

    def encode(self, text: str) -> Symbols:
        return with_blanks(np.array([self._ids[character] for character in plain(text)], np.int64))

    def decode(self, symbols: Symbols) -> str:
        return " ".join("".join(self.characters[n - 1] for n in symbols[1::2].tolist()).split())


def with_blanks(characters: Symbols) -> Symbols:
    symbols = np.full(2 * len(characters) + 1, BLANK)
    symbols[1::2] = characters
    return symbols


def least_counts(symbols: Symbols) -> Symbols:
    """The frames that CTC needs for each: one for a character, and one for a blank between two alike."""
    counts = np.zeros_like(symbols)
    counts[1::2] = 1
    counts[2:-1:2] = symbols[1:-2:2] == symbols[3::2]
    return counts
