"""Cutting loops between the links and, if conf asks for the paper's rules, repetitive or overlong replies."""

import re
from collections import defaultdict
from collections.abc import Mapping

from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.models.speechlm.settings import CleanupSettings

LOOP_WORDS = 8  # people do say "no no no"; a loop is longer
SENTENCE_END = re.compile(r"""[.!?]["')\]]*$""")


def clean(field: str, text: str, earlier: Mapping[str, object], settings: CleanupSettings) -> str:
    if not settings.enabled:
        return text
    if field != REPLY:
        return cut_loop(text)
    transcript = earlier.get(TRANSCRIPT)
    return clean_reply(text, transcript if isinstance(transcript, str) else None, settings)


def was_cut(raw: str, cleaned: str) -> bool:
    return raw.split() != cleaned.split()


def cut_loop(text: str) -> str:
    """Where a phrase runs three times or more in a row, keep the first and cut the rest of the text."""
    words = text.split()
    keys = _keys(words)
    for start in range(len(keys)):
        for size in range(1, (len(keys) - start) // 3 + 1):
            repeats = max(3, -(-LOOP_WORDS // size))
            if (
                keys[start] == keys[start + size]
                and keys[start : start + size * repeats] == keys[start : start + size] * repeats
            ):
                return " ".join(words[: start + size])
    return " ".join(words)


def clean_reply(text: str, transcript: str | None, settings: CleanupSettings) -> str:
    """Its lines stay as they were, for a chat model's lists are spoken by them."""
    words = cut_loop(text).split()
    keys = _keys(words)
    seen: dict[tuple[str, str], int] = defaultdict(int)
    # A longer n-gram cannot come a third time before its first two words do.
    for index in range(len(keys) - 1) if settings.cut_third_pair else ():
        pair = (keys[index], keys[index + 1])
        seen[pair] += 1
        if seen[pair] == 3:
            words = words[:index]
            break
    if transcript is not None and settings.reply_ratio:
        limit = max(int(settings.reply_ratio * len(transcript.split())), settings.reply_floor)
        if len(words) > limit:
            ends = [index + 1 for index in range(limit) if SENTENCE_END.search(words[index])]
            words = words[: max(ends, default=limit)]
    kept = "".join(re.findall(r"\S+\s*", text)[: len(words)]).rstrip()
    return re.sub(r"(?<=\S)[^\S\n]+", " ", kept)


def settled_start(reply: str, settings: CleanupSettings) -> str:
    """Of a reply that is still being written: the whole words that no clean-up can cut, however it goes on."""
    words = re.findall(r"\s*\S+(?=\s)", reply)
    if not settings.enabled:
        return "".join(words)
    if settings.cut_third_pair or settings.reply_ratio:
        return ""
    # Words that repeat those of `size` places earlier may yet turn out to be a loop.
    keys, doubtful = _keys([word.strip() for word in words]), 0
    for size in range(1, len(keys)):
        run = next((n for n in range(len(keys) - size) if keys[-1 - n] != keys[-1 - n - size]), len(keys) - size)
        doubtful = max(doubtful, run)
    cut = len(cut_loop("".join(words)).split())
    return clean_reply("".join(words[: min(cut, len(words) - doubtful)]), None, settings)


def _keys(words: list[str]) -> list[str]:
    return [word.strip(".,;:!?\"'").casefold() for word in words]
