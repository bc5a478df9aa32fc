"""Write, then rename: a reader finds the old content or the new, never half of either."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a draft path that becomes `path` when the block succeeds. It keeps the suffix, which names the format."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft{os.getpid()}.{path.name}")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left. No other may be writing there."""
    for draft in folder.glob(".draft[0-9]*"):
        draft.unlink()


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty draft folder that becomes `path` when the block succeeds."""
    draft, replaced = (path.with_name(f".{role}.{path.name}") for role in ("draft", "replaced"))
    for leftover in (draft, replaced):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rename(replaced)
        draft.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def share_as_folder_is(folder: Path) -> None:
    """safetensors writes for its owner alone, whatever the umask, and colleagues could then not read a model."""
    for path in folder.rglob("*.safetensors"):
        path.chmod(folder.stat().st_mode & 0o666)


def write_text(path: Path, text: str) -> None:
    with replacing_file(path) as draft:
        draft.write_text(text, encoding="utf-8")
