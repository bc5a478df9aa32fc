"""Which files of a folder of calls belong together, going by their names and, where these leave doubt, their sound."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from espnet_cot.corpora.calls.transcripts import Transcript
from espnet_cot.corpora.formats.entries import SIDE_NAME
from espnet_cot.corpora.ledger import Audio, Ledger
from espnet_cot.data.sources import AudioError, Source
from espnet_cot.files.search import AUDIO_SUFFIXES

LAST_PART = re.compile(r"(.*?[^_. -])[_. -]{1,3}((?:ch|channel|spk|speaker)[_ ]?\d+|[^\W_]+)", re.IGNORECASE)


class CallAudio(NamedTuple):
    name: str
    folder: Path
    files: tuple[tuple[str, Path], ...]  # each after its side, which is empty for the whole call's


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def name_key(name: str) -> str:
    return plain_name(name).casefold()


def shorter_names(name: str) -> Iterator[str]:
    """`call.wav`, `call.en` and `call_transcript` may be named after `call`, but `call_2` is another call."""
    yield name
    while (parts := LAST_PART.fullmatch(name)) and not parts[2].isdecimal():
        yield (name := parts[1])


class AudioFiles:
    def __init__(self, root: Path, paths: list[Path], ledger: Ledger) -> None:
        self.root, self._ledger = root, ledger
        best: dict[tuple[Path, str], Path] = {}
        for path in sorted(paths, key=_format_rank):
            if best.setdefault((path.parent, path.stem), path) != path:
                ledger.problems.skip(path, "read in another format")
        self.paths = sorted(best.values())
        self._stems = Counter(name_key(path.stem) for path in self.paths)
        # By a folder above, the name of the folder that it is in or None for any, and its own name.
        self._files: dict[tuple[Path, str | None, str], list[Path]] = defaultdict(list)
        self._in_folder: dict[Path, list[Path]] = defaultdict(list)
        for path in self.paths:
            self._in_folder[path.parent].append(path)
            for above in self._up_from(path.parent):
                for folder in (name_key(path.parent.name), None):
                    self._files[above, folder, name_key(path.stem)].append(path)
        self.calls_of_sides: dict[Path, CallAudio] = {}
        self._calls: dict[tuple[Path, str], list[CallAudio]] = defaultdict(list)
        self._named: set[str] = set()
        self._transcripts_in: dict[Path, set[str]] = defaultdict(set)

    def has_name(self, name: str) -> bool:
        return name_key(name) in self._stems

    def audio(self, path: Path) -> Audio:
        stem, folders = plain_name(path.stem), path.parent.relative_to(self.root).parts
        if self._stems[name_key(stem)] > 1:
            is_enough = len(self._files[self.root, name_key(path.parent.name), name_key(stem)]) == 1
            stem = "-".join([stem, *([path.parent.name] if is_enough else folders)])
        return Audio.file(stem, path)

    def whole_call(self, path: Path, name: str | None = None) -> CallAudio:
        return CallAudio(plain_name(name or path.stem), path.parent, (("", path),))

    def group_sides(self, transcripts: list[Transcript]) -> None:
        """Find the calls that have a file per side: NAME/agent, agent/NAME, NAME_agent and their like."""
        self._named = {name_key(each.name) for each in transcripts if each.entries}
        speakers = {name_key(label) for each in transcripts for label in each.labels if not label.isdecimal()}
        for each in transcripts:
            self._transcripts_in[each.path.parent].update([each.name] * bool(each.entries))
        for layout in range(4):
            groups: dict[tuple[Path, str], list[tuple[str, Path]]] = defaultdict(list)
            for path in self.paths:
                if path not in self.calls_of_sides and (place := self._places(path, speakers)[layout]):
                    groups[place[:2]].append((place[2], path))
            for (folder, name), files in groups.items():
                if self._are_sides(files, speakers):
                    call = CallAudio(plain_name(name), folder, tuple(files))
                    self.calls_of_sides |= {path: call for _, path in files}
                    for above in self._up_from(folder):
                        self._calls[above, name_key(name)].append(call)

    def find(self, transcript: Transcript) -> CallAudio | None:
        """The nearest audio of its name or, failing that, of its folder's name, or the only audio beside it."""
        folder = transcript.path.parent
        is_alone = bool(transcript.entries) and len(self._transcripts_in[folder]) == 1
        for name in (
            *shorter_names(transcript.name),
            *([folder.name] if is_alone or SIDE_NAME.fullmatch(transcript.name) else []),
        ):
            files, sides = self.named(name, folder), self._sides_named(name, folder)
            if sides and (len(files) != 1 or files[0] not in self.calls_of_sides):
                return sides
            if len(files) > 1 and files[0].suffix == files[1].suffix:
                raise AudioError(Source("file", str(files[0])), "duplicate id", f"{files[1]} has the same name")
            if files:
                return self.whole_call(files[0], name)
        beside = self._in_folder[folder] if is_alone else []
        calls = {self.calls_of_sides.get(path) or self.whole_call(path) for path in beside}
        if len(calls) == 1 and not any(self._is_anothers(path, transcript.name) for path in beside):
            return calls.pop()
        return None

    def named(self, name: str, folder: Path) -> list[Path]:
        """The two best of the nearest files of a name. In a folder per call, `agent` elsewhere is another call's."""
        parents = [name_key(folder.name)] if SIDE_NAME.fullmatch(name) else [name_key(folder.name), None]
        places = ((above, parent, name_key(name)) for above in self._up_from(folder) for parent in parents)
        found = next(filter(None, map(self._files.get, places)), [])
        return sorted([path for path in found[:50] if path.parent == folder] or found[:50], key=_format_rank)[:2]

    def _sides_named(self, name: str, folder: Path) -> CallAudio | None:
        calls = next(filter(None, (self._calls.get((above, name_key(name))) for above in self._up_from(folder))), [])
        if len(calls) != 1:
            return None
        stems = {name_key(path.stem) for _, path in calls[0].files} - {name_key(name)}
        return None if stems & self._named else calls[0]  # they have transcripts of their own

    def _is_anothers(self, path: Path, name: str) -> bool:
        return name_key(path.stem) in self._named or re.sub(r"\d", "", path.stem) == re.sub(r"\d", "", name)

    def _places(self, path: Path, speakers: set[str]) -> list[tuple[Path, str, str] | None]:
        """Its call's folder and name, and its side, in each layout."""
        folder, parts = path.parent, LAST_PART.fullmatch(path.stem)
        if parts and parts[2].isdecimal() and (name_key(parts[1]) not in self._named or self.has_name(parts[1])):
            parts = None  # call_1 and call_2 are two calls, unless they share one transcript
        in_call_folder = folder, folder.absolute().name, path.stem
        return [
            in_call_folder if _is_side(path.stem, speakers) else None,
            (folder, parts[1], parts[2]) if parts else None,
            (folder.parent, path.stem, folder.name) if folder != self.root else None,
            in_call_folder,
        ]

    def _are_sides(self, files: list[tuple[str, Path]], speakers: set[str]) -> bool:
        is_named = all(_is_side(side, speakers) for side, _ in files)
        if len(files) < 2 or (len(files) > 2 and not is_named):
            return False
        try:
            meters = [self._ledger.meter(self.audio(path)) for _, path in files]
            if any(len(meter.sides) > 1 for meter in meters):
                return False
            if is_named or abs(meters[0].duration - meters[1].duration) > 0.02 * meters[0].duration:
                return is_named
            # Two sides take turns.
            first, second = (meter.envelope.max(axis=1) > meter.envelope.max(initial=0) / 10 for meter in meters)
        except AudioError:
            return is_named  # it is reported with its call
        length = min(len(first), len(second))
        return bool(np.sum(first[:length] & second[:length]) < 0.3 * min(first.sum(), second.sum()))

    def _up_from(self, folder: Path) -> list[Path]:
        return [folder, *folder.parents][: len(folder.parts) - len(self.root.parts) + 1]


def _is_side(name: str, speakers: set[str]) -> bool:
    return bool(SIDE_NAME.fullmatch(name)) or name_key(name) in speakers


def _format_rank(path: Path) -> int:
    return (*AUDIO_SUFFIXES, path.suffix.lower()).index(path.suffix.lower())
