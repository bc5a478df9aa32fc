"""Collects what a reader finds, checks it, and accounts for everything that is left out."""

import logging
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lhotse import Recording

from espnet_cot.data.manifests import Utterance, write_utterances
from espnet_cot.data.recordings import write_recordings
from espnet_cot.errors import UserError
from espnet_cot.files.records import Record, write_json

log = logging.getLogger(__name__)

REPORT = "report.json"
FORMAT = 1
ROUNDING = 0.1  # seconds by which a segment may pass the end of its audio
SHOWN_FAULTS = 20


class Ledger:
    def __init__(self) -> None:
        self._recordings: dict[str, Recording] = {}
        self._utterances: dict[str, Utterance] = {}
        self._dropped: list[Record] = []
        self._faulty_rows = 0

    def add_recording(self, recording: Recording) -> None:
        self._recordings[recording.id] = recording

    def add(self, where: str, utterance: Utterance) -> None:
        recording = self._recordings[utterance.recording]
        if fault := self._fault_of(utterance, recording):
            self.fault(where, *fault)
        elif not utterance.text.strip():
            self.skip(where, "no words")
        else:
            text, end = " ".join(utterance.text.split()), min(utterance.end, recording.duration)
            self._utterances[utterance.id] = replace(utterance, text=text, end=end)

    def fault(self, where: str, reason: str, detail: str = "", rows: int = 1) -> None:
        """Drop rows that are wrong. They count towards the share past which preparation fails."""
        self._dropped.append({"where": where, "reason": reason, "detail": detail, "rows": rows, "fault": True})
        self._faulty_rows += rows

    def skip(self, where: str, reason: str, detail: str = "") -> None:
        """Leave out something that is not wrong but of no use."""
        self._dropped.append({"where": where, "reason": reason, "detail": detail, "rows": 1, "fault": False})

    def check(self, source: str, max_dropped_share: float) -> None:
        """List the faults, and fail if there are too many."""
        faults = [entry for entry in self._dropped if entry["fault"]]
        rows = self._faulty_rows + len(self._utterances)
        failed = not self._utterances or self._faulty_rows > max_dropped_share * rows
        for entry in faults if failed else faults[:SHOWN_FAULTS]:
            log.warning("%s: %s%s", entry["where"], entry["reason"], entry["detail"] and f" ({entry['detail']})")
        if not self._utterances:
            raise UserError(f"{source}: holds no usable utterance")
        if failed:
            raise UserError(
                f"{source}: {self._faulty_rows} of {rows} rows are faulty, as listed above; "
                f"mend them, or raise corpus.max_dropped_share from {max_dropped_share}"
            )

    def write(self, folder: Path) -> None:
        utterances = self._utterances.values()
        used = {utterance.recording for utterance in utterances}
        kept = {
            "conversations": len({utterance.conversation for utterance in utterances}),
            "speakers": len({utterance.speaker for utterance in utterances}),
            "utterances": len(utterances),
            "hours": round(sum(utterance.duration for utterance in utterances) / 3600, 4),
        }
        reasons: Counter[str] = Counter()
        for entry in self._dropped:
            reasons[entry["reason"]] += entry["rows"]
        write_recordings(folder, (recording for name, recording in self._recordings.items() if name in used))
        write_utterances(folder, utterances)
        write_json(
            folder / REPORT, {"format": FORMAT, "kept": kept, "dropped_by_reason": reasons, "dropped": self._dropped}
        )
        log.info("Kept %s; dropped %s", _listed(kept), _listed(reasons) or "nothing")

    def _fault_of(self, utterance: Utterance, recording: Recording) -> tuple[str, str] | None:
        times = f"{utterance.start:g} to {utterance.end:g} s"
        if utterance.id in self._utterances:
            return "duplicate id", utterance.id
        if not (0 <= utterance.start < utterance.end and math.isfinite(utterance.end)):
            return "reversed, empty or negative times", times
        if utterance.end > recording.duration + ROUNDING or utterance.start >= recording.duration:
            return "past the end of the audio", f"{times}, in {recording.duration:g} s"
        if utterance.channel not in recording.channel_ids:
            return "no such channel", f"it needs {utterance.channel + 1}, and the audio has {recording.num_channels}"
        return None


def _listed(counts: dict[str, float] | Counter[str]) -> str:
    return ", ".join(f"{name}: {count:g}" for name, count in counts.items())
