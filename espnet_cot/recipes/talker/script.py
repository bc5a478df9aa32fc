"""What the teachers say: sentences of chat, and the kinds of text that chat has too little of."""

import os
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.records import read_json
from espnet_cot.files.search import files_below, numbered_lines
from espnet_cot.text.lexicon import entries

_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion point
percent dollars cents first second third fourth fifth eighth ninth twelfth twentieth half o'clock degrees January
February March April June July August September October November December"""
NUMBER_WORDS = _NUMBERS.split()
LETTERS = ["Ay", *"BCDEFGHIJKLMNOPQRSTUVWXYZ"]
SHARES = {"sentence": 52, "two sentences": 10, "rare words": 16, "numbers": 8, "word": 12, "letters": 2}


def read_sentences(source: str) -> list[str]:
    """Those whose every word is in the dictionary, each once. Typing slips would teach wrong sounds."""
    path = Path(os.path.expandvars(source)).expanduser()
    if not source.strip() or not os.path.expandvars(source).strip() or not path.exists():
        raise UserError(
            f"lessons.source is '{source}', which names no file or folder; set it, or its variable in db.sh"
        )
    known, kept = entries(), {}
    for sentence in (each for message in _messages(path) for each in re.split(r"(?<=[.?!])\s+", message)):
        words = re.findall(r"[a-z']+", sentence.lower())
        is_plain = re.fullmatch(r"[A-Za-z][A-Za-z', ]*[.?!]", sentence) and 3 <= len(words) <= 28
        if is_plain and all(word in known for word in words):
            kept[" ".join(words)] = sentence
    if len(kept) < 10:
        raise UserError(f"{path}: holds {len(kept)} usable sentences; give English text with punctuation")
    return list(kept.values())


def script(sentences: list[str], count: int, seed: str) -> list[str]:
    rng, words = random.Random(seed), sorted(word for word in entries() if word.isalpha() and word.isascii())
    usual = sorted({word for sentence in sentences for word in re.findall(r"[a-z]{3,}\b(?!')", sentence)} & {*words})
    unused = (each for _ in range(count) for each in rng.sample(sentences, len(sentences)))

    def within_a_sentence(words: list[str]) -> str:
        start = next(unused).split()[: rng.randrange(5)]
        return " ".join([*start, *(word + "," * (rng.random() < 0.1) for word in words[:-1]), words[-1]]) + "."

    makers: dict[str, Callable[[], str]] = {
        "sentence": lambda: next(unused),
        "two sentences": lambda: f"{next(unused)} {next(unused)}",
        "rare words": lambda: within_a_sentence([rng.choice(rng.choice([words, usual])) for _ in range(7)]),
        "numbers": lambda: within_a_sentence(rng.choices(NUMBER_WORDS, k=rng.randrange(2, 9))),
        "word": lambda: rng.choice(rng.choice([usual, usual, NUMBER_WORDS])) + rng.choice("....!?"),
        "letters": lambda: within_a_sentence(rng.choices(LETTERS, k=rng.randrange(2, 6))),
    }
    return [makers[kind]() for kind in rng.choices(list(SHARES), list(SHARES.values()), k=count)]


def _messages(source: Path) -> Iterator[str]:
    files = files_below(source)
    if not (chats := [file for file in files if file.suffix.lower() == ".json"]):
        yield from (line for file in files for _, line in numbered_lines(file))
    for file in chats:
        try:
            yield from (turn["message"] for chat in read_json(file).values() for turn in chat["content"])
        except (AttributeError, KeyError, TypeError):
            raise UserError(f"{file}: not in Topical-Chat's form; give its conversations, or plain text") from None
