"""What a link that corrects a recogniser's draft is to learn from a true transcript."""

import difflib
import re

from espnet_cot.text.spoken import spoken_form

FILLERS = {"ah", "er", "hm", "hmm", "mhm", "mm", "uh", "um"}


def corrected(draft: str, transcript: str) -> str:
    """The draft with its wrong words put right. Its case, punctuation and digits stay, for they are not errors."""
    drafted, true, words = draft.split(), transcript.split(), []
    one, other = ([re.sub(r"\W", "", word).casefold() for word in each] for each in (drafted, true))
    for kind, start, end, first, last in difflib.SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
        is_right = kind == "equal" or _as_said(drafted[start:end]) == _as_said(true[first:last])
        words += drafted[start:end] if is_right else true[first:last]
    return " ".join(words)


def _as_said(words: list[str]) -> str:
    text = " ".join(words)
    said = spoken_form(text) if re.search(r"\d", text) else text
    return "".join(word for word in re.findall(r"[\w']+", said.casefold()) if word not in FILLERS).replace("'", "")
