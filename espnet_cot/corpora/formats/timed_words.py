"""Making whole a recogniser's list of words, in which punctuation stands alone and some words lack times or speakers.

A time that is not known is NaN.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from espnet_cot.corpora.formats.entries import LONGEST_UTTERANCE, SENTENCE_END, Entry

CLOSING_MARKS = re.compile(r"[.,?!;:\u2026\u3001\u3002\uff0c\uff01\uff1f]+")
WORD_SECONDS = 0.6  # the most that is allowed for a word whose length is not given


def whole_words(tokens: list[Entry]) -> list[Entry]:
    """Words that all have times. Empty if none has any."""
    runs = [list(run) for _, run in itertools.groupby(_with_both_times(_glued(tokens)), lambda word: isnan(word.start))]
    for index, run in enumerate(runs):
        if isnan(run[0].start) and len(runs) > 1:
            _attach(run, runs[index - 1] if index else [], runs[index + 1] if index + 1 < len(runs) else [])
    return [word for run in runs if not isnan(run[0].start) for word in run]


def segment_or_words(segment: Entry, words: list[Entry]) -> list[Entry]:
    """The segment, unless it has no times, is too long for a turn, or runs over a change of speaker."""
    if not words:
        return [segment]
    if words[-1].start < segment.end < words[-1].end:  # a guessed length
        words[-1] = replace(words[-1], end=segment.end)
    # Some makers punctuate the segment alone.
    texts = spelt if len(spelt := segment.text.split()) == len(words) else [word.text for word in words]
    speaker = next((word.speaker for word in words if word.speaker), segment.speaker)
    for index, (word, text) in enumerate(zip(words, texts, strict=True)):
        speaker = word.speaker or speaker
        words[index] = replace(word, text=text, speaker=speaker, channel=word.channel or segment.channel)
    if len({word.speaker for word in words}) == 1 and segment.text and segment.end - segment.start <= LONGEST_UTTERANCE:
        return [replace(segment, speaker=speaker, channel=words[0].channel, words=tuple(words))]
    return words


def _glued(tokens: list[Entry]) -> list[Entry]:
    """Whisper starts each word with a space, so that there a token without one, such as `-Reyes`, runs on."""
    tokens = [token for token in tokens if token.text.strip()]
    spaced = sum(token.text[0] == " " for token in tokens) > len(tokens) / 2
    words: list[Entry] = []
    for token in tokens:
        if words and CLOSING_MARKS.fullmatch(token.text.strip()):
            words[-1] = replace(words[-1], text=words[-1].text + token.text.strip())
        elif words and spaced and token.text[0] != " " and token.speaker == words[-1].speaker:
            words[-1] = replace(words[-1], text=words[-1].text + token.text.strip(), end=token.end)
        else:
            words.append(replace(token, text=token.text.strip()))
    return words


def _with_both_times(words: list[Entry]) -> Iterator[Entry]:
    """Google leaves out a start of 0, and some tools give starts alone."""
    for word, following in itertools.zip_longest(words, words[1:]):
        if isnan(word.start) and not isnan(word.end):
            yield replace(word, start=max(word.end - WORD_SECONDS, 0))
        elif isnan(word.end) and not isnan(word.start):
            gap = following.start - word.start if following else WORD_SECONDS
            yield replace(word, end=word.start + (gap if 0 < gap < WORD_SECONDS else WORD_SECONDS))
        else:
            yield word


def _attach(untimed: list[Entry], before: list[Entry], after: list[Entry]) -> None:
    """Make words without times part of the next word if they open its sentence, and else of the last."""
    text, room = " ".join(word.text for word in untimed), WORD_SECONDS * len(untimed)
    if before and after:
        room = max(min(room, after[0].start - before[-1].end), 0)
    if not before or (after and SENTENCE_END.search(before[-1].text) and not SENTENCE_END.search(text)):
        after[0] = replace(after[0], text=f"{text} {after[0].text}", start=round(max(after[0].start - room, 0), 8))
    else:
        before[-1] = replace(before[-1], text=f"{before[-1].text} {text}", end=round(before[-1].end + room, 8))
