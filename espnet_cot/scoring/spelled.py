"""A normaliser for spelled letters and digits, which Whisper joins up: P G H becomes PGH, and ONE TWO becomes 12."""

import re
from collections.abc import Sequence

from transformers.models.whisper.english_normalizer import EnglishNumberNormalizer


class Speller:
    """Numbers become digits. Then every letter and digit is a word, but for the corpus's own whole words."""

    def __init__(self, whole_words: Sequence[str]) -> None:
        # The letter O sounds as the digit, so the two are one.
        self._words = {word.lower().replace("o", "0"): word.lower() for word in whole_words}
        words = sorted(map(re.escape, self._words), key=len, reverse=True)
        self._tokens, self._numbers = re.compile("|".join([*words, r"[^\W_]"])), EnglishNumberNormalizer()

    def __call__(self, text: str) -> str:
        # Whisper's rules make 5.5 of `five and a half`, but only when it is all in words.
        text = re.sub(r"(?i)(?<=\d)(?: and a half\b|[ -]1/2\b| ?½)", ".5", text)
        # Whisper's rules see the words alone, for they would drop a leading zero from digits.
        runs = re.split(r"(\d+(?:st|nd|rd|th)?)\b", " ".join(re.findall(r"[^\W_]+", text.lower())))
        text = " ".join(run if place % 2 else self._numbers(run) for place, run in enumerate(runs))
        # Whisper's rules leave a lone `one` as it is.
        text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", re.sub(r"\bone\b", "1", text))
        tokens = self._tokens.findall(text.replace(" ", "").replace("o", "0"))
        return " ".join(self._words.get(token, token) for token in tokens)
