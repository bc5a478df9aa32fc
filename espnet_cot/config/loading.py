"""From YAML files and `key=value` overrides to typed settings, with each fault told in one line."""

import difflib
import itertools
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError

Kind = TypeVar("Kind", bound=Section)
WHOLE = {"mix"}  # mappings that are one value, as a list is: what one leaves out is not inherited
DEEPEST = 100  # levels of nesting, and files that one may extend
LARGEST = 1_000_000  # characters, with each alias written out


@dataclass(frozen=True)
class Layer:
    """Some settings, and where the user wrote them."""

    origin: str
    values: dict[str, Any]


class _Step(dict[str, Any]):
    """One part of a dotted key. It reaches into a mapping, and never replaces it."""


def find(name: str | Path, folders: Sequence[Path]) -> Path:
    for folder in folders:
        if (path := folder / Path(name).expanduser()).exists():
            return path
    raise UserError(f"{name}: not found in {' or '.join(dict.fromkeys(str(folder) for folder in folders))}")


def file_layers(path: Path, folders: Sequence[Path], extending: tuple[Path, ...] = ()) -> list[Layer]:
    """A file's settings, after those of the file or files that its `extends` names."""
    if path.resolve() in extending:
        raise UserError(f"{path}: extends itself")
    too_many = UserError(f"{path}: more than {DEEPEST} files extend one another, which is the limit; merge some")
    if len(extending) > DEEPEST:
        raise too_many
    values = _parse(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise UserError(f"{path}: expected `key: value` lines")
    named = values.pop("extends", None) or []
    parents = (find(str(name), [path.parent, *folders]) for name in (named if isinstance(named, list) else [named]))
    inherited = (layer for parent in parents for layer in file_layers(parent, folders, (*extending, path.resolve())))
    if len(layers := list(itertools.islice(inherited, DEEPEST + 1))) > DEEPEST:
        raise too_many
    return [*layers, Layer(str(path), values)]


def override_layer(assignment: str) -> Layer:
    origin = f"--set {assignment}"
    key, equals, text = assignment.partition("=")
    if not equals:
        raise UserError(f"{origin}: expected key=value, as in train.max_steps=100")
    if key.count(".") >= DEEPEST:
        raise _too_deep(origin)
    # A path stays as it was typed, even with " #" or ": " in it.
    value: Any = text if "/" in text and text[0] not in "[{'\"" else _parse(text, origin)
    for part in reversed(key.strip().split(".")):
        value = _Step({part: value})
    return Layer(origin, value)


def build(kind: type[Kind], layers: Sequence[Layer]) -> Kind:
    """Later layers win, key by key."""
    values = _defaults(kind)
    for layer in layers:
        values = _merged(values, layer.values)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        origin = max(reversed(layers), key=lambda layer: _depth(layer.values, fault["loc"])).origin
        raise UserError(f"{origin}: {_explain(kind, fault)}") from None


def _defaults(kind: type[Section]) -> dict[str, Any]:
    """A group's own defaults, so that setting one of its keys leaves the others as they were."""
    groups = {name: field.default for name, field in kind.model_fields.items() if isinstance(field.default, Section)}
    return {name: group.model_dump() for name, group in groups.items()}


def _parse(text: bytes | str, origin: str) -> Any:
    try:
        _check_size(text, origin)
        return YAML(typ="safe", pure=True).load(text)  # YAML 1.2: 1e-4 is a number, and a repeated key is an error
    except ReaderError:
        raise UserError(f"{origin}: not UTF-8 text; save it as UTF-8") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f":{mark.line + 1}" if mark and isinstance(text, bytes) else ""
        raise UserError(f"{origin}{line}: not valid YAML: {getattr(error, 'problem', error)}") from None


def _check_size(text: bytes | str, origin: str) -> None:
    """From the parser's events, before anything is built: a few aliases can stand for billions of values."""
    size, anchors = 0, dict[str, tuple[int, int]]()  # each anchor's size and depth
    unclosed: list[tuple[str, int]] = []  # each collection's anchor, and the size before it
    depths = [0]  # of the deepest value so far, in the document and in each unclosed collection
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            anchors[event.anchor] = 1, DEEPEST + 1  # an alias inside it would nest without end
            unclosed.append((event.anchor, size))
            depths.append(0)
            size += 1
        elif isinstance(event, events.CollectionEndEvent):
            (anchor, before), depth = unclosed.pop(), depths.pop() + 1
            anchors[anchor], depths[-1] = (size - before, depth), max(depths[-1], depth)
        elif isinstance(event, events.ScalarEvent | events.AliasEvent):
            if isinstance(event, events.ScalarEvent):
                anchors[event.anchor] = len(event.value) + 1, 0
            own_size, depth = anchors.get(event.anchor, (0, 0))
            size, depths[-1] = size + own_size, max(depths[-1], depth)
        if len(unclosed) + depths[-1] > DEEPEST:
            raise _too_deep(origin)
        if size > LARGEST:
            raise UserError(
                f"{origin}: over {LARGEST:,} characters with its aliases written out, which is the limit; use fewer"
            )


def _too_deep(origin: str) -> UserError:
    return UserError(f"{origin[:500]}: nested more than {DEEPEST} levels deep, which is the limit; flatten it")


def _merged(base: Any, update: Any, key: str = "") -> Any:
    if not (isinstance(base, dict) and isinstance(update, dict)) or (key in WHOLE and not isinstance(update, _Step)):
        return update
    return base | {key: _merged(base.get(key), value, key) for key, value in update.items()}


def _depth(values: Any, location: tuple[int | str, ...]) -> int:
    """How many steps of `location` a layer holds."""
    if location and isinstance(values, dict) and location[0] in values:
        return 1 + _depth(values[location[0]], location[1:])
    return 0


def _explain(kind: Any, fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        for part in fault["loc"][:-1]:
            # Into a group of settings, or into an item of a list or dictionary of them.
            kind = typing.get_args(kind)[-1] if typing.get_args(kind) else kind.model_fields[part].annotation
        close = difflib.get_close_matches(str(fault["loc"][-1]), kind.model_fields, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the keys there are {', '.join(kind.model_fields)}"
        return f"unknown setting {key}; {hint}"
    if fault["type"] == "model_type":
        return f"{key} is a group of settings, and cannot be {fault['input']!r}"
    found = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
    return f"{key}: {fault['msg'].removeprefix('Value error, ')}{found}".removeprefix(": ")
