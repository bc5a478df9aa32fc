"""The pronouncing dictionary: CMUdict in IPA, as the package gruut-lang-en has it."""

import functools
import sqlite3
from contextlib import closing
from importlib.resources import files

Pronunciation = tuple[str, ...]  # phonemes; a stressed vowel starts with its mark
PRIMARY, SECONDARY = "\N{MODIFIER LETTER VERTICAL LINE}", "\N{MODIFIER LETTER LOW VERTICAL LINE}"

# A homograph's part of speech, by the word before it: to recORD, the RECord.
_CUES = {
    ("VB",): "to i we you they will would can could should must may might please not don't didn't can't won't let's",
    ("VBD", "VB"): "have has had i've we've you've they've was were been he she who",
    ("NN", "JJ"): "the a an this my your his her our their its no any of in for with on new",
    ("JJ", "VBD"): "is are be it's very so too",
}
ROLES_AFTER = {word: roles for roles, words in _CUES.items() for word in words.split()}


@functools.cache
def entries() -> dict[str, str]:
    """Each word's usual phonemes, between spaces. A homograph is also there as `word/ROLE`."""
    path = files("gruut_lang_en") / "lexicon.db"
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:  # type: ignore[attr-defined]
        rows = database.execute("SELECT word, role, phonemes FROM word_phonemes ORDER BY pron_order DESC").fetchall()
    found = {f"{word}/{role.removeprefix('gruut:')}": phonemes for word, role, phonemes in rows if role}
    return found | {word: phonemes for word, _, phonemes in rows}


def look_up(word: str, before: str = "") -> Pronunciation | None:
    """Both words are in lower case."""
    known = entries()
    keys = (*(f"{word}/{role}" for role in ROLES_AFTER.get(before, ())), word)
    return next((tuple(known[key].split()) for key in keys if key in known), None)
