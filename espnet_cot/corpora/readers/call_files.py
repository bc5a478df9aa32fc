"""Which files of a folder of calls belong together, going by their names."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.corpora.ledger import Audio, Ledger
from espnet_cot.data.sources import AudioError, Source

# A number is a side only as `ch1`: call_1 and call_2 are two calls.
SIDE_SUFFIX = re.compile(r"(.+)[_. -]([^\W\d_]+|ch\d)", re.IGNORECASE)
SIDE_NAME = re.compile(r"[ab]|left|right|ch\d|agent|caller|callee|customer|client|user|doctor|patient", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """A transcript or an audio file, as far as matching them goes."""

    stem: str
    folder: str
    one_side: bool


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _key(name: str) -> str:
    return plain_name(name).casefold()


def calls_and_sides(files: list[Named]) -> dict[Named, tuple[str, str | None]]:
    """The sides of a call are NAME/agent, agent/NAME or NAME_agent, and their like."""
    stems = Counter(named.stem for named in files if named.one_side)
    suffixed = {named: match for named in files if named.one_side and (match := SIDE_SUFFIX.fullmatch(named.stem))}
    prefixes = Counter(match[1] for match in suffixed.values())
    result: dict[Named, tuple[str, str | None]] = {}
    for named in files:
        if named.one_side and (stems[named.stem] > 2 or SIDE_NAME.fullmatch(named.stem)):
            result[named] = named.folder, named.stem
        elif named.one_side and stems[named.stem] > 1:
            result[named] = named.stem, named.folder
        elif named in suffixed and prefixes[suffixed[named][1]] > 1:
            result[named] = suffixed[named][1], suffixed[named][2]
        else:
            result[named] = named.stem, None
    return result


class AudioFiles:
    def __init__(self, paths: list[Path], ledger: Ledger) -> None:
        self._ledger, self._unused = ledger, dict.fromkeys(paths)
        # By folder, or None for any, and stem.
        self._paths: dict[tuple[str | None, str], list[Path]] = defaultdict(list)
        for path in paths:
            for folder in (_key(path.parent.name), None):
                self._paths[folder, _key(path.stem)].append(path)

    def find(self, transcript: Named, call: str, *sides: str) -> Audio:
        """The side's own file, or else the call's."""
        places: list[tuple[str | None, str]] = [place for side in sides for place in ((call, side), (side, call))]
        places += [(None, f"{call}{mark}{side}") for side in sides for mark in "_-. "]
        places.append((transcript.folder, transcript.stem))
        if call != transcript.folder:  # in a folder per call, the same name elsewhere is another call's
            places.append((None, transcript.stem))
        for folder, stem in (*places, (None, call)):
            if found := self._paths.get((folder and _key(folder), _key(stem))):
                for path in found:
                    self._unused.pop(path, None)
                if len(found) > 1:
                    raise AudioError(Source("file", str(found[0])), "duplicate id", f"{found[1]} has the same name")
                return self._audio(found[0])
        raise AudioError(Source("file", f"{transcript.stem}.*"), "missing audio", "no audio file has this name")

    def unused(self) -> dict[Named, Audio]:
        unused: dict[Named, Audio] = {}
        for path in self._unused:
            try:
                one_side = self._ledger.recording(self._audio(path)).channels == 1
            except AudioError as error:
                self._ledger.problems.fault(path, error.reason, error.detail)
                continue
            if (named := Named(plain_name(path.stem), path.parent.name, one_side)) in unused:
                self._ledger.problems.fault(path, "duplicate id", f"{unused[named].source.source} has the same name")
            unused.setdefault(named, self._audio(path))
        return unused

    def _audio(self, path: Path) -> Audio:
        stem, is_unique = plain_name(path.stem), len(self._paths[None, _key(path.stem)]) == 1
        return Audio.file(stem if is_unique else f"{stem}-{path.parent.name}", path)
