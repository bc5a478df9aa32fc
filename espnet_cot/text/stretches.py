"""Two versions of a text, side by side."""

import difflib
import re


def bare_words(words: list[str]) -> list[str]:
    return [re.sub(r"\W", "", word).casefold() for word in words]


def aligned_stretches(one: str, other: str) -> list[tuple[list[str], list[str]]]:
    """The words of each, in stretches that are by turns the same and different. Case and punctuation do not count."""
    words = one.split(), other.split()
    runs = difflib.SequenceMatcher(None, bare_words(words[0]), bare_words(words[1]), autojunk=False).get_opcodes()
    return [(words[0][start:end], words[1][first:last]) for _, start, end, first, last in runs]
