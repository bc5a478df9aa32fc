"""Looking things up in JSON by a path, such as `results.*.alternatives.0.words`, however the keys are spelt.

A step is a key, an index, `*` for each item, or `#` for each item of a list of channels.
"""

import functools
from collections.abc import Iterator
from typing import Any

from espnet_cot.corpora.formats.columns import MILLISECONDS, plain_key


def with_plain_keys(value: Any) -> Any:
    """The form in which the other functions take a document. A null is as good as no key."""
    if isinstance(value, dict):
        return {plain_key(key): with_plain_keys(inner) for key, inner in value.items() if inner is not None}
    return list(map(with_plain_keys, value)) if isinstance(value, list) else value


def walk(value: Any, path: str) -> Iterator[tuple[Any, ...]]:
    """For each value at a path, all that lies on the way to it, from itself outwards."""
    yield from _walk((value,), _steps(path))


def text_at(value: Any, paths: str) -> str | None:
    """The text or number at the first of several paths that has one."""
    for steps, unit in _choices(paths):
        found = value
        for step in steps:
            found = _child(found, step)
        if isinstance(found, dict) and found and found.keys() <= {"seconds", "nanos"}:  # a protobuf Duration
            return f"{found.get('seconds', 0)}.{found.get('nanos', 0):0>9}"
        if isinstance(found, str | int | float) and not isinstance(found, bool) and found != "":
            return f"{found}{unit}"
    return None


def _walk(trail: tuple[Any, ...], steps: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    if not steps:
        yield trail
    elif steps[0] in ("*", "#"):
        for index, item in enumerate(trail[0] if isinstance(trail[0], list) else ()):
            channel = [{"channel": index}] if steps[0] == "#" else []
            yield from _walk((item, *channel, *trail[1:]), steps[1:])
    elif (child := _child(trail[0], steps[0])) is not None:
        yield from _walk((child, *trail), steps[1:])


def _child(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value.get(step)
    return value[int(step)] if isinstance(value, list) and step.isdecimal() and int(step) < len(value) else None


@functools.lru_cache(maxsize=1024)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(step if step in ("*", "#") else plain_key(step) for step in path.split(".") if step)


@functools.cache
def _choices(paths: str) -> list[tuple[tuple[str, ...], str]]:
    """`start` also finds `start_ms`, whose value then gets its unit."""
    return [
        choice
        for steps in map(_steps, paths.split("|"))
        if steps
        for choice in ((steps, ""), ((*steps[:-1], steps[-1] + MILLISECONDS), f" {MILLISECONDS}"))
    ]
