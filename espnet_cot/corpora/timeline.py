"""Putting rows on their audio's clock: times in milliseconds, rough times, and a file per turn."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from espnet_cot.data.audio import SILENCE, WINDOWS_PER_SECOND, Samples
from espnet_cot.data.levels import Span, during

if TYPE_CHECKING:
    from espnet_cot.corpora.ledger import Row

ROUNDING = 0.1  # seconds by which a segment may pass the end of its audio
EARLY, LATE = 0.5, 1.0  # seconds by which speech may lie off a rough time, which was rounded or cut down
LONGEST_OVERLAP = 5.0  # seconds
BEFORE, AFTER = 0.08, 0.2  # seconds around the speech that is found, for soft consonants


def are_milliseconds(spans: Sequence[Span], duration: float) -> bool:
    """Most times lie far past the audio's end, and as milliseconds they fill it as no other unit's would."""
    times = [end if end < math.inf else start for start, end in spans]
    if len(times) < 3 and not all(float(time).is_integer() for time in times):
        return False
    far = sum(time > 10 * duration for time in times)
    return far > len(times) / 2 and duration / 4 <= max(times) / 1000 <= 2 * duration


def to_clip_clock(row: "Row", duration: float) -> None:
    """A clip that was cut from a call may still have the call's times."""
    if row.start > 0 and row.end > duration + ROUNDING and abs(row.end - row.start - duration) <= ROUNDING:
        row.start, row.end, row.custom = 0.0, duration, {**row.custom, "clock_shift": row.start}


def lay_end_to_end(files: Sequence[tuple[float, Sequence["Row"]]]) -> None:
    """Give a conversation's files, each with its length and rows, one clock if they follow each other.

    Those of a file per side do not: each speaker has one, and they start together.
    """
    if len(files) < 2 or any("clock_shift" in row.custom for _, rows in files for row in rows):
        return
    speakers = [speaker for _, rows in files for speaker in {row.speaker for row in rows}]
    if len(set(speakers)) == len(speakers) and not all(len(rows) == 1 and rows[0].start == 0 for _, rows in files):
        return
    shift = 0.0
    for duration, rows in files:
        for row in rows:
            row.custom = {**row.custom, "clock_shift": round(shift, 8)}
        shift += duration


def tighten(rows: Sequence["Row"], envelope: Samples) -> None:
    """Move rough times to the speech on each row's own channel."""
    by_channel: dict[int, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.start):
        by_channel[row.channel or 0].append(row)
    for channel, same in by_channel.items():
        levels, earliest = envelope[:, min(channel, envelope.shape[1] - 1)], 0.0
        floor = float(np.quantile(levels, 0.05)) if len(levels) else 0.0  # the line's noise
        for row, following in zip(same, [*same[1:], None], strict=True):
            if not row.is_rough:
                earliest = row.end
                continue
            start, end = max(earliest, row.start - EARLY), _next_pause(levels, row.start, row.end + LATE)
            if following and following.start - EARLY < end:
                end = following.start
                if following.is_rough:
                    end = _quietest(levels, max(end - EARLY, start + EARLY), end + LATE)
            if row.start < len(levels) / WINDOWS_PER_SECOND:  # or else it is a fault, under its own times
                row.start, row.end = _speech(levels, floor, start, end)
            earliest = end


def _next_pause(levels: Samples, start: float, end: float) -> float:
    """A speaker may go on for a while after the next has started."""
    loud = during(levels, start, end).max(initial=0) / 8
    ends = (end + step * AFTER for step in range(round(LONGEST_OVERLAP / AFTER)))
    return next((time for time in ends if during(levels, time - AFTER, time + AFTER).max(initial=0) <= loud), end)


def _quietest(levels: Samples, start: float, end: float) -> float:
    smoothing = np.hanning(WINDOWS_PER_SECOND // 2)  # so that a pause between turns beats one between words
    reach = len(smoothing) / 2 / WINDOWS_PER_SECOND
    around = during(levels, start - reach, end + reach)
    if len(around) < len(smoothing):
        return start
    return start + int(np.convolve(around, smoothing, "valid").argmin()) / WINDOWS_PER_SECOND


def _speech(levels: Samples, floor: float, start: float, end: float) -> Span:
    inside, end = during(levels, start, end), min(end, len(levels) / WINDOWS_PER_SECOND)
    loud = np.flatnonzero(inside >= max(SILENCE, inside.max(initial=0) / 30, 3 * floor)) / WINDOWS_PER_SECOND
    if not len(loud):
        return start, end
    return round(start + max(float(loud[0]) - BEFORE, 0), 2), round(min(start + float(loud[-1]) + AFTER, end), 2)
