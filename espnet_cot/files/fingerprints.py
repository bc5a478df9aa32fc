"""Short stable hashes of settings."""

import hashlib
import json

from pydantic_core import to_jsonable_python


def fingerprint(*parts: object) -> str:
    """Hash plain values, dataclasses and settings."""
    return hashlib.sha256(json.dumps(to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()[:16]


def seed_from(*parts: object) -> int:
    return int(fingerprint(*parts), 16)
