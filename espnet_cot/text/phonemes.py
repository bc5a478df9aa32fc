# ruff: noqa: RUF001
"""From spoken words to the talker's symbols: phonemes, the gaps between words, and punctuation."""

import re
from collections.abc import Callable

from espnet_cot.text.lexicon import PRIMARY, SECONDARY, Pronunciation, look_up

VOWELS = ("ə", "ɪ", "i", "ɚ", "ɛ", "ɑ", "æ", "oʊ", "eɪ", "ɔ", "aɪ", "u", "ʌ", "aʊ", "ʊ", "ɔɪ")
CONSONANTS = (*"nlstɹkdmzbpɡfŋvhʃwjθðʒ", "d͡ʒ", "t͡ʃ")
START, GAP, SENTENCE_ENDS = "^", " ", (".", "?", "!")
PAUSES = (START, GAP, ",", *SENTENCE_ENDS)
# A trained talker depends on this order.
SYMBOLS = (*PAUSES, *CONSONANTS, *(mark + vowel for vowel in VOWELS for mark in ("", PRIMARY, SECONDARY)))
SYMBOL_IDS = {symbol: number for number, symbol in enumerate(SYMBOLS)}

# The dictionary stresses these, as they are said alone.
_WEAK = """and are am as at be been but by could do does for from had has have he her him his i i'd i'll i'm i've if in
into is it it's its me my on or our she should than that that's their them there there's they they're us we we're were
will with would you you'll you're you've your"""
WEAK_WORDS = frozenset(_WEAK.split())
BEFORE_VOWELS = {"the": "i", "to": "u"}
_SAID_AS_WORDS = "ai ar id it us uk un eu la ny pc tv am pm ip os pa ups who usa"
ALSO_INITIALS = frozenset(_SAID_AS_WORDS.split())  # in capitals among other words, these are spelled
LONGEST_INITIALS = 4
# `Ay` is how `spoken_form` names the letter. The dictionary's other three are too faint to be heard.
CORRECTIONS = {"ay": (PRIMARY + "eɪ",), "for": ("f", "ɔ", "ɹ"), "of": ("ʌ", "v"), "can": ("k", "æ", "n")}

Guess = Callable[[str], Pronunciation]  # for a word in lower case that the dictionary lacks


def symbols_of(spoken: str, guess: Guess) -> list[str]:
    """`spoken` is as `spoken_form` gives it. A text without a word has no symbols."""
    tokens = re.findall(r"[A-Za-z]+(?:'[A-Za-z]+)*|[,.?!]", spoken)
    symbols, before, shouted = [START], "", spoken.isupper() and " " in spoken
    for token, after in zip(tokens, [*tokens[1:], "."], strict=False):
        if token in PAUSES:
            symbols += [token] * (symbols[-1] not in PAUSES)
        else:
            word = token.lower()
            sounds = _initials(word) if token.isupper() and not (shouted and word in ALSO_INITIALS) else None
            sounds = sounds or _pronunciation(word, before, guess)
            if word in WEAK_WORDS and (token == "I" or shouted or not token.isupper()) and after not in PAUSES:
                sounds = tuple(map(unstressed, sounds))
            if before in BEFORE_VOWELS and symbols[-1] == "ə" and unstressed(sounds[0]) in VOWELS:
                symbols[-1] = BEFORE_VOWELS[before]
            symbols += [GAP] * (symbols[-1] not in PAUSES) + list(sounds)
        before = token.lower()
    if len(symbols) == 1:
        return []
    return [*symbols, "."] if symbols[-1] not in PAUSES else symbols


def unstressed(symbol: str) -> str:
    return symbol.lstrip(PRIMARY + SECONDARY)


def _initials(word: str) -> Pronunciation | None:
    if word in ALSO_INITIALS or (1 < len(word) <= LONGEST_INITIALS and word.isalpha() and not look_up(word)):
        return _spelled(word)
    return None


def _spelled(word: str) -> Pronunciation:
    names = (look_up("a/letter" if letter == "a" else letter) for letter in word)
    return tuple(sound for name in names for sound in name or ())


def _pronunciation(word: str, before: str, guess: Guess) -> Pronunciation:
    if known := CORRECTIONS.get(word) or look_up(word, before):
        return known
    stem, _, ending = word.rpartition("'")
    if ending == "s" and stem:
        sounds = _pronunciation(stem, "", guess)
        return (*sounds, *_possessive(sounds[-1]))
    letters = word.replace("'", "")
    return (guess(letters) if re.search("[aeiouy]", letters) else ()) or _spelled(letters)


def _possessive(last: str) -> Pronunciation:
    if last in ("s", "z", "ʃ", "ʒ", "d͡ʒ", "t͡ʃ"):
        return "ɪ", "z"
    return ("s",) if last in ("p", "t", "k", "f", "θ") else ("z",)
