"""Short stable hashes of settings and files."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import to_jsonable_python


def fingerprint(*parts: object) -> str:
    """Hash plain values, dataclasses and settings."""
    return hashlib.sha256(json.dumps(to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()[:16]


def seed_from(*parts: object) -> int:
    return int(fingerprint(*parts), 16)


def content_digest(paths: Iterable[Path]) -> str:
    """Hash the files' bytes as one run, so that it does not matter where shards were cut."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()[:16]


def weights_digest(name: str | None) -> str:
    """For keys: a model's name stands for itself, but a folder or a file may have been trained again."""
    path = Path(name or "").expanduser()
    return listing_digest([path, *sorted(path.glob("*.safetensors"))] if name else [])


def listing_digest(paths: Iterable[Path]) -> str:
    """Hash names, sizes and times: for audio, which is too large to read on every run."""
    stats = ((path, path.stat()) for path in paths if path.is_file())
    return fingerprint([(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in stats])
