"""The account of everything that preparation leaves out or doubts."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.records import Record

log = logging.getLogger(__name__)

REPORT = "report.json"
FORMAT = 1
SHOWN = 20  # in the log of a stage that goes on; its report holds them all


class Problems:
    def __init__(self) -> None:
        self.dropped: list[Record] = []
        self.warnings: list[Record] = []
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)

    def fault(self, where: object, reason: str, detail: object = "", rows: int = 1) -> None:
        """Drop rows that are wrong. They count towards the share past which the stage fails."""
        self.dropped.append({"where": str(where), "reason": reason, "detail": str(detail), "rows": rows, "fault": True})

    def skip(self, where: object, reason: str, rows: int = 1) -> None:
        """Leave out rows that are not wrong, but of no use."""
        self.dropped.append({"where": str(where), "reason": reason, "rows": rows, "fault": False})

    def warn(self, where: object, reason: str, detail: str) -> None:
        self.warnings.append({"where": str(where), "reason": reason, "detail": detail})

    def note(self, what: str, where: object) -> None:
        """Say what was done to a file, where nothing is lost or in doubt."""
        self._notes[what][str(where)] = None

    @property
    def has_doubts(self) -> bool:
        return bool(self.warnings) or any(entry["fault"] for entry in self.dropped)

    def extend(self, other: "Problems") -> None:
        for what, files in other._notes.items():
            self._notes[what] |= files
        self.dropped += other.dropped
        self.warnings += other.warnings

    def unreadable(self, path: Path, error: UserError) -> None:
        """One fault, as heavy as the file's lines."""
        where, _, detail = str(error).removeprefix(str(path)).partition(": ")
        with path.open("rb") as lines:
            self.fault(f"{path}{where}", "unreadable transcript", detail, max(1, sum(1 for _ in lines)))

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """A file that cannot be read is a fault, and the other files are still read."""
        try:
            yield
        except UserError as error:
            self.unreadable(path, error)

    def check(self, source: object, kept: int, max_dropped_share: float) -> None:
        """List the faults and warnings, and fail if too many rows are faulty."""
        faults = [entry for entry in self.dropped if entry["fault"]]
        faulty = sum(entry["rows"] for entry in faults)
        too_many = faulty > max_dropped_share * (faulty + kept)
        for label, entries in {"": faults, "Warning: ": self.warnings}.items():
            for entry in entries if too_many or not kept else entries[:SHOWN]:
                log.warning("%s%s", label, describe(entry))
            if kept and not too_many and len(entries) > SHOWN:
                log.warning("... and %d more, in report.json", len(entries) - SHOWN)
        if too_many:
            fix = f"mend them, or raise corpus.max_dropped_share from {max_dropped_share}" if kept else "mend them"
            raise UserError(f"{source}: {faulty} of {faulty + kept} rows are faulty, as listed above; {fix}")
        if not kept:
            reasons = "".join(f" ({reason}: {count})" for reason, count in self.report()["dropped_by_reason"].items())
            raise UserError(f"{source}: holds no usable utterance{reasons}; docs/corpora.md has each kind's layout")

    def report(self) -> Record:
        reasons: Counter[str] = Counter()
        for entry in self.dropped:
            reasons[entry["reason"]] += entry["rows"]
        return {
            "format": FORMAT,
            "dropped_by_reason": dict(reasons),
            "notes": {what: list(files) for what, files in self._notes.items()},
            "warnings": self.warnings,
            "dropped": self.dropped,
        }


def describe(entry: Record) -> str:
    """One line, with any control character of the user's text spelt out."""
    line = f"{entry['where']}: {entry['reason']}" + (f" ({entry['detail']})" if entry.get("detail") else "")
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in line)
