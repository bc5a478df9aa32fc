"""Why finished work no longer holds. A run that starts late asks this of the stages that it leaves out."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from espnet_cot.files.digests import OUT_OF_REACH
from espnet_cot.pipeline.stamps import Plan, Stamp, changed_file, read_stamp, stored_stamp

DIGEST = re.compile(r"[0-9a-f]{16}")
SHOWN_VALUE = 60  # characters


@dataclass(frozen=True)
class Finding:
    """Work that is not done."""

    plan: Plan
    stage: int
    fault: str | None  # why its folder cannot be used as it is; None if there is none, or only the code is other

    @property
    def reason(self) -> str:
        return self.fault or ("the code has changed" if read_stamp(self.plan.folder) else "it is not finished")


def fault_of(plan: Plan, stage: int) -> str | None:
    if not (stamp := stored_stamp(plan.folder)):
        return None
    if changed := changed_file(plan.folder, stamp):
        return f"{changed.relative_to(plan.folder)} has changed since it was written"
    changes = changed_settings(stamp.settings, plan.settings, has_digests=bool(stamp.digests))
    if named := [(key, old, new) for key, old, new in changes if _is_setting(key, old, new)]:
        key, old, new = named[0]
        key = key.replace("phase.", "pretrain." if stage == 7 else "train.")
        return f"it was made with {key}={_shown(old)}, and this run has {_shown(new)}"
    if changes:
        is_content = _holds_digest(changes[0][1:])
        return (
            "a file that it was made from has changed" if is_content else f"its {changes[0][0] or 'input'} has changed"
        )
    return other_input(plan, stamp)


def changed_settings(stored: Any, wanted: Any, *, has_digests: bool) -> list[tuple[str, Any, Any]]:
    """Each with both values. A stamp that has no digests of its files knew its inputs by their times, too."""
    changes = _differences(stored, to_jsonable_python(wanted))
    return [(key, old, new) for key, old, new in changes if has_digests or _is_setting(key, old)]


def _differences(stored: Any, wanted: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """A setting that a stamp lacks was off, or `auto`."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for name in stored | wanted:
            if name in stored or (wanted[name] and wanted[name] != "auto"):
                yield from _differences(stored.get(name), wanted.get(name), f"{key}.{name}" if key else name)
    elif stored != wanted and wanted != OUT_OF_REACH:
        yield key, stored, wanted


def other_input(plan: Plan, stamp: Stamp) -> str | None:
    used = {source.name: source.digest for source in stamp.inputs}
    newer = (each.name for each in plan.inputs if each.digest not in (used.pop(each.name, None), OUT_OF_REACH))
    if name := next(newer, None):
        return f"it is older than {name}"
    return f"it was made from {next(iter(used))} too" if used else None


def _is_setting(key: str, *values: Any) -> bool:
    """One that conf has, within a group. The report's `method` is its own text."""
    return "." in key and not key.startswith("method.") and not _holds_digest(values)


def _holds_digest(value: Any) -> bool:
    return bool(DIGEST.search(json.dumps(value)))


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).strip('"')
    return text if len(text) <= SHOWN_VALUE else f"{text[:SHOWN_VALUE]}..."
