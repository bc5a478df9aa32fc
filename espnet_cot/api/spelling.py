"""What people type, in the characters that a model knows. One that was trained from scratch has only its corpus's."""

import re
import unicodedata

from espnet_cot.models.speechlm.sequences.text import TextTokenizer
from espnet_cot.text.spoken import spoken_form


def respelt(text: str, tokenizer: TextTokenizer) -> tuple[str, str]:
    """The text with only characters that have a piece, and the letters and symbols that had to be left out for that.

    Numbers are written out, a letter may change its case or lose its accent, and unknown punctuation goes.
    """
    text = re.sub(r"[^\S\x00-\x7f]", " ", text)  # a pasted text's no-break spaces
    if not (unknown := tokenizer.unknown(text)):
        return text, ""
    # Only runs of ASCII, for the spoken form is English, and has no place for another script.
    text = re.sub("[!-~]+", lambda run: spoken_form(run[0]) if _has_unknown_sign(run[0], unknown) else run[0], text)
    stand_ins = {character: _stand_in(character, tokenizer) for character in tokenizer.unknown(text)}
    lost = "".join(character for character, stand_in in stand_ins.items() if stand_in is None)
    return " ".join(text.translate(str.maketrans(stand_ins)).split()), lost


def _has_unknown_sign(word: str, unknown: str) -> bool:
    return any(character in unknown for character in re.findall(r"[\d$%&+=@#]", word))


def _stand_in(character: str, tokenizer: TextTokenizer) -> str | None:
    plain = unicodedata.normalize("NFKD", character.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))[0]
    for candidate in (character.swapcase(), plain, plain.swapcase()):
        if not tokenizer.unknown(candidate):
            return candidate
    if unicodedata.category(character).startswith("P"):
        return "" if plain == "'" else " "
    return None
