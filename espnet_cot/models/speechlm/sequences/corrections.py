"""What a link that corrects a recogniser's draft is to learn from a true transcript."""

import re

from espnet_cot.text.spoken import spoken_form
from espnet_cot.text.stretches import aligned_stretches, bare_words

FILLERS = {"ah", "er", "hm", "hmm", "mhm", "mm", "uh", "um"}


def corrected(draft: str, transcript: str) -> str:
    """The draft with its wrong words put right. Its case, punctuation and digits stay, for they are not errors."""
    words = []
    for drafted, true in aligned_stretches(draft, transcript):
        is_right = bare_words(drafted) == bare_words(true) or _as_said(drafted) == _as_said(true)
        words += drafted if is_right else true
    return " ".join(words)


def _as_said(words: list[str]) -> str:
    text = " ".join(words)
    said = spoken_form(text) if re.search(r"\d", text) else text
    return "".join(word for word in re.findall(r"[\w']+", said.casefold()) if word not in FILLERS).replace("'", "")
