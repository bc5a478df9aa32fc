"""Finding and reading users' files."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from espnet_cot.console.errors import UserError

# Of one recording in several formats, the earliest here is read.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".aif", ".aiff", ".aifc", ".caf", ".au", ".w64", ".rf64", ".wv", ".ape", ".shn"),
    *(".sln", ".sln16", ".ul", ".ulaw", ".mulaw", ".pcmu", ".al", ".alaw", ".pcma", ".g722", ".g729", ".gsm"),
    *(".mp3", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".spx", ".wma", ".mka", ".ac3", ".mp2", ".amr", ".awb", ".dss"),
    *(".webm", ".mp4", ".m4v", ".mkv", ".mov", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".mpg", ".mpeg", ".ogv", ".mts"),
)
LARGEST_TEXT_FILE = 2**30  # bytes


def files_below(root: Path) -> list[Path]:
    """Every file that is not hidden, in order. Sites link their discs into place, so links are followed, once each."""
    if not root.is_dir():
        return [root]
    files, seen = [], set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        files += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    for path in files:
        if re.search("[\ud800-\udfff]", str(path)):
            raise UserError(f"{str(path)!a}: its name is not UTF-8; rename it")
    return files


def typed_path(text: str, folders: Iterable[Path]) -> Path:
    """A path from a table or manifest, below the first folder that has it. If none does, below the first."""
    spellings = [unicodedata.normalize(form, text).replace("\\", "/") for form in ("NFC", "NFD")]  # Windows and macOS
    paths = [folder / os.path.expanduser(name) for folder in folders for name in (text, *spellings)]  # noqa: PTH111
    return Path(os.path.normpath(next((path for path in paths if os.path.isfile(path)), paths[0]).absolute()))  # noqa: PTH113


def read_text(path: Path) -> str:
    """UTF-8, or what a byte-order mark says, with any line ends."""
    if path.stat().st_size > LARGEST_TEXT_FILE:
        raise UserError(f"{path}: larger than 1 GiB, the limit for one text file; split it")
    raw = path.read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: not UTF-8 text, and its encoding cannot be told; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def numbered_lines(path: Path, text: str | None = None) -> list[tuple[str, str]]:
    """The lines that are not blank, each after its `file:line`."""
    name, lines = str(path), (read_text(path) if text is None else text).split("\n")
    return [(f"{name}:{number}", line) for number, line in enumerate(map(str.strip, lines), 1) if line]
