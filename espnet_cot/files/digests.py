"""Hashes of files' content. A recipe reads a large file once, and again only when the file has been touched."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.revisions import revision_of

OUT_OF_REACH = "out of reach"  # in place of the digest of files that are not there
SMALL = 1 << 14  # bytes, which are as quickly read as looked up
SETTLED = 2e9  # nanoseconds; some file systems keep times to the second, and a newer file may change unseen
MODEL_SUFFIXES = {".safetensors", ".bin", ".pth", ".pt", ".onnx", ".json", ".yaml", ".model", ".txt", ".jinja"}
NOT_THE_MODEL = {"stamp.json", "inference.json", "history.json", "results.json", "conf.yaml", "corpus.yaml"}


class DigestCache:
    """In memory and, once it has a `file`, there too: a line for each, which any process may add."""

    def __init__(self) -> None:
        self._file: Path | None = None
        self._known: dict[str, str] = {}

    def keep_in(self, file: Path) -> None:
        if file != self._file:
            self._file, lines = file, file.read_text("ascii", "replace").split("\n") if file.is_file() else []
            self._known = {words[0]: words[1] for line in lines if len(words := line.split()) == 3 and words[2] == "."}

    def get(self, key: str, compute: Callable[[], str]) -> str:
        if key not in self._known:
            self._known[key] = compute()
            if self._file:
                with contextlib.suppress(OSError), self._file.open("a") as lines:
                    lines.write(f"\n{key} {self._known[key]} .")  # the stop shows that the line is whole
        return self._known[key]


cache = DigestCache()


def content_digest(paths: Iterable[Path]) -> str:
    """Hash the files' bytes as one run, so that it does not matter where shards were cut."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()[:16]


def file_digest(path: Path) -> str:
    stat = path.stat()
    if stat.st_size < SMALL or time.time_ns() - stat.st_ctime_ns < SETTLED:
        return content_digest([path])
    # Unlike the time of modification, that of the last change cannot be set back.
    version = f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
    return cache.get(version, lambda: content_digest([path]))


def files_digest(paths: Iterable[Path]) -> str:
    """Of their paths and content. Those that are missing or unreadable count for nothing."""
    digests = []
    for path in filter(Path.is_file, paths):
        with contextlib.suppress(PermissionError):
            digests.append((str(path), file_digest(path)))
    return fingerprint(digests)


def weights_digest(name: str | None) -> str:
    """For keys: a Hugging Face name stands for itself, but a local folder or file may have been trained again."""
    path, files = Path(name or "").expanduser(), []
    if revision := name and revision_of(name):
        return fingerprint(revision)
    if name and path.is_file():
        files = [path, path.with_name(f"{path.name}.json"), path.with_name("config.yaml")]
    elif name and path.is_dir():
        found = (each for each in sorted(path.rglob("*")) if each.suffix in MODEL_SUFFIXES)
        files = [each for each in found if each.name not in NOT_THE_MODEL and "/." not in str(each)[len(str(path)) :]]
    return fingerprint([(each.name, file_digest(each)) for each in files if each.is_file()])
