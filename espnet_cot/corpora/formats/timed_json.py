"""Transcripts in JSON or JSON Lines, in any of the forms of `json_forms`."""

import bisect
import dataclasses
import itertools
import math
import re
from pathlib import Path
from typing import Any

from espnet_cot.corpora.formats.entries import SIDE_NAME, Entry, Unusable, seconds, with_ends
from espnet_cot.corpora.formats.json_forms import FORMS, Form
from espnet_cot.corpora.formats.json_lines import json_values
from espnet_cot.corpora.formats.json_paths import text_at, walk, with_plain_keys
from espnet_cot.corpora.formats.timed_words import segment_or_words, whole_words
from espnet_cot.corpora.problems import Problems

Trail = tuple[Any, ...]  # an item, and then what holds it
NOBODY = ("?", "uu", "unknown")  # as whisper.cpp, Speechmatics and others label speech that they cannot place
TRANSCRIPT_KEY = re.compile(r"text|words?|segments|utterances|results|transcripts?|transcription|alignments|monologues")
TEXT_KEYS = {"text", "transcript", "content", "alternatives", "nbest"}  # a segment with one of these may be empty
PROSE_WORDS = 8  # in one string, or over several that have a few each
FEWEST_WORDS = 8  # so many segments in a row, each of one word, are words


def parse_json(path: Path, problems: Problems) -> list[Entry]:
    """Empty for a file that is no transcript, such as a call's metadata."""
    values = [with_plain_keys(value) for _, value in json_values(path)]
    for document in (*values, values) if len(values) == 1 else (values,):
        if found := _transcripts(document):
            if len(found) > 1 and not all(map(SIDE_NAME.fullmatch, found)):
                raise Unusable(f"{path}: holds several transcripts ({', '.join(list(found)[:3])}); save one to a file")
            return [
                dataclasses.replace(entry, speaker=entry.speaker or key) if len(found) > 1 else entry
                for key, reader in found.items()
                for entry in reader.entries(path, problems)
            ]
    if not values or _prose(values) >= PROSE_WORDS:
        raise Unusable(f"{path}: has no words with times, in any form that docs/corpora.md lists")
    return []


@dataclasses.dataclass(frozen=True)
class Reader:
    form: Form
    document: Any
    trails: list[Trail]

    def entries(self, path: Path, problems: Problems) -> list[Entry]:
        form, read = self.form, []
        are_words = form.are_words or self._has_lone_words()
        for number, trail in enumerate(self.trails, 1):
            where = f"{path}: entry {number}"
            try:
                inner = [self._entry(where, word[:1], is_word=True) for word in _first_walk(trail[0], form.words)]
                entry = self._entry(where, trail, is_word=are_words)
                words = whole_words(inner)
                if not (are_words or words):
                    self._check_segment(entry, trail[0])
                read.append((entry, words))
            except ValueError as error:
                problems.fault(where, "unreadable row", error)
        if are_words:
            return self._with_speakers(whole_words([entry for entry, _ in read]))
        if form.last_repeats and _repeats_the_others([words for _, words in read]):
            return read[-1][1]
        if form.loose_words and not any(words for _, words in read):
            read = self._with_loose_words([segment for segment, _ in read], path)
        return with_ends([entry for segment, words in read for entry in segment_or_words(segment, words)])

    def _has_lone_words(self) -> bool:
        items = [trail[0] for trail in self.trails]
        if any(text_at(item, "word") for item in items):
            return True
        return len(items) >= FEWEST_WORDS and all(len((text_at(x, self.form.text) or "").split()) < 2 for x in items)

    def _check_segment(self, segment: Entry, item: Any) -> None:
        if math.isnan(segment.start) and math.isnan(segment.end) and segment.text:
            raise ValueError("it has no start")
        if not segment.text and not (isinstance(item, dict) and item.keys() & TEXT_KEYS):
            raise ValueError("it has no text")

    def _entry(self, where: str, trail: Trail, *, is_word: bool) -> Entry:
        form, item = self.form, trail[0]
        start, end = self._time(item, form.start), self._time(item, form.end)
        if math.isnan(end):
            end = round(start + self._time(item, form.duration), 8)
        if is_word and (start < 0 or end < start):  # joining would hide it
            raise ValueError(f"reversed times, {start:g} to {end:g} s")
        speaker, channel = (
            next(filter(None, (text_at(holder, paths) for holder in trail)), "").strip()
            for paths in (form.speaker, form.channel)
        )
        text = "" if text_at(item, "type") == "audio_event" else text_at(item, form.text) or ""
        known = None if speaker.lower() in NOBODY else speaker
        return Entry(where, known or None, start, end, text, channel or None, is_word=is_word)

    def _time(self, item: Any, paths: str) -> float:
        typed = text_at(item, paths)
        return math.nan if typed is None else round(seconds(typed) * self.form.unit, 8)

    def _with_speakers(self, words: list[Entry]) -> list[Entry]:
        spans = [
            self._entry("", trail[:1], is_word=False) for trail in _first_walk(self.document, self.form.speaker_spans)
        ]
        spans.sort(key=lambda span: span.start)
        return [
            word if word.speaker or not spans else dataclasses.replace(word, speaker=spans[_place(word, spans)].speaker)
            for word in words
        ]

    def _with_loose_words(self, segments: list[Entry], path: Path) -> list[tuple[Entry, list[Entry]]]:
        """Times tell whose words they are only where no segments overlap."""
        inside: list[list[Entry]] = [[] for _ in segments]
        if segments and all(first.end <= second.start for first, second in itertools.pairwise(segments)):
            loose = [
                self._entry(str(path), trail, is_word=True) for trail in walk(self.document, self.form.loose_words)
            ]
            for word in whole_words(loose):
                inside[_place(word, segments)].append(word)
        return list(zip(segments, inside, strict=True))


def _transcripts(document: Any) -> dict[str, Reader]:
    """The document's own or, by key, those that it wraps, as a long-running job's answer does."""
    for form in FORMS.values():
        if all(text_at(document, mark) for mark in form.marks):
            trails = _first_walk(document, form.items)
            if any(_is_timed_text(trail[0], form) for trail in trails):
                return {"": Reader(form, document, trails)}
    children = document.items() if isinstance(document, dict) else ()
    return {
        f"{key} {below}".strip(): reader for key, child in children for below, reader in _transcripts(child).items()
    }


def _first_walk(value: Any, paths: str) -> list[Trail]:
    return next(filter(None, (list(walk(value, path)) for path in paths.split("|") if path)), [])


def _is_timed_text(item: Any, form: Form) -> bool:
    holders = (item, *(trail[0] for trail in _first_walk(item, form.words)))
    return any(text_at(each, form.text) and (text_at(each, form.start) or text_at(each, form.end)) for each in holders)


def _place(word: Entry, spans: list[Entry]) -> int:
    """The index of the last span that starts before the word's middle."""
    return max(bisect.bisect_right(spans, (word.start + word.end) / 2, key=lambda span: span.start) - 1, 0)


def _repeats_the_others(segments: list[list[Entry]]) -> bool:
    earlier = {(word.end, word.text) for words in segments[:-1] for word in words}
    return bool(earlier) and len(earlier & {(word.end, word.text) for word in segments[-1]}) > len(earlier) / 2


def _prose(value: Any) -> int:
    """Its words of running text. A key that transcripts use counts as enough of them."""
    if isinstance(value, dict):
        return PROSE_WORDS if any(map(TRANSCRIPT_KEY.fullmatch, value)) else _prose(list(value.values()))
    if isinstance(value, list):
        return sum(map(_prose, value))
    return count if (count := len(str(value).split())) > 3 else 0
