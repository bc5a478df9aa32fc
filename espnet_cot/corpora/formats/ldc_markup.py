"""From the markup of Switchboard and Fisher transcripts to the words that were said."""

import re

NOISES = {"silence", "noise", "laughter", "vocalized-noise"}
FISHER_MARKS = re.compile(r"\[+[^\[\]]*\]+|\(\(|\)\)|<[^\s<>]*|[>*?]")


def switchboard_word(token: str) -> str:
    """Empty for a token that is no word."""
    word = token.lower()
    if word.isalpha():
        return word
    if word.strip("[]") in NOISES or word in ("<b_aside>", "<e_aside>"):
        return ""
    if word.startswith("[laughter-"):
        word = word.removeprefix("[laughter-").removesuffix("]")
    if word.startswith("[") and "/" in word:  # said/meant
        word = word[1:].partition("/")[0]
    word = re.sub(r"^-\[[^\[\]]*\]?|\[[^\[\]]*\]?-$", "-", word)  # what a partial word lacks
    word = re.sub(r"[\[\]{}]|_\d+", "", word)  # coinages, variants, and brackets that were never closed
    return word if word.strip("-") else ""


def switchboard_words(text: str) -> str:
    return " ".join(filter(None, map(switchboard_word, text.split())))


def fisher_words(text: str) -> str:
    """Uncertain and foreign words stay: without them a dialogue has holes."""
    return " ".join(FISHER_MARKS.sub(" ", text.lower().replace("*", "")).replace("_", " ").split())
