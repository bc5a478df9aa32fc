"""The one place where ids are laid out: markers, then text pieces, then each stream's codes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import numpy.typing as npt

from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.settings import HeadSettings
from espnet_cot.units.store import Units

# One row is one position of the sequence. Text and markers sit in stream 0, with PAD in the other streams.
Rows = npt.NDArray[np.int64]  # [rows, streams]

FIXED_MARKERS = ("pad", "start", "end", "hidden", "text", "speech", "voice")
PAD, START, END, HIDDEN = range(4)
MARKER_SLOTS = 32  # the spare ones let a trained model learn new tasks without moving an id


@dataclass(frozen=True)
class Vocabulary:
    text_size: int
    sizes: tuple[int, ...]  # of each stream's codebook
    delays: tuple[int, ...]  # rows by which each stream lags
    tasks: tuple[str, ...] = ()
    gap_rows: int = 0  # these two are the head's settings
    voice_rows: int = 0

    @classmethod
    def of(cls, text_size: int, sizes: tuple[int, ...], head: HeadSettings) -> "Vocabulary":
        delays = tuple(range(len(sizes))) if head.delayed else (0,) * len(sizes)
        return cls(text_size, sizes, delays, (), head.gap_rows, head.voice_rows)

    @cached_property
    def codebook_size(self) -> int:
        """Every stream has room for the largest."""
        return max(self.sizes)

    @property
    def streams(self) -> int:
        return len(self.delays)

    @property
    def first_text_id(self) -> int:
        return MARKER_SLOTS

    @property
    def first_code_id(self) -> int:
        return MARKER_SLOTS + self.text_size

    @property
    def stream_offsets(self) -> npt.NDArray[np.int64]:
        return self.first_code_id + self.codebook_size * np.arange(self.streams)

    def with_tasks(self, tasks: Iterable[str]) -> "Vocabulary":
        merged = tuple(dict.fromkeys((*self.tasks, *tasks)))
        if len(merged) > (room := MARKER_SLOTS - len(FIXED_MARKERS)):
            raise UserError(f"the chains name {len(merged)} tasks, and a model has room for {room}")
        return replace(self, tasks=merged)

    def task_marker(self, task: str) -> int:
        if task not in self.tasks:
            raise UserError(f"this model was not trained for the task {task}, only for {', '.join(self.tasks)}")
        return len(FIXED_MARKERS) + self.tasks.index(task)

    def modality_marker(self, modality: str) -> int:
        return FIXED_MARKERS.index(modality)

    def marker_name(self, marker: int) -> str:
        return (*FIXED_MARKERS, *self.tasks)[marker]

    def marker_rows(self, *markers: int) -> Rows:
        rows = np.full((len(markers), self.streams), PAD)
        rows[:, 0] = markers
        return rows

    def text_rows(self, pieces: list[int], *, ended: bool) -> Rows:
        return self.marker_rows(*(self.first_text_id + piece for piece in pieces), *[END] * ended)

    def speech_rows(self, units: Units, *, ended: bool) -> Rows:
        """Lay frames out with each stream's delay. END follows stream 0's last code, while the others catch up."""
        frames = len(units)
        rows = np.full((self.speech_length(frames, ended=ended), self.streams), PAD)
        rows[self._cells(frames)] = units + self.stream_offsets
        if ended:
            rows[frames, 0] = END
        return rows

    def voice_prompt_rows(self, units: Units) -> Rows:
        rows = self.speech_rows(units[: self.voice_rows or None], ended=False)
        return np.pad(rows, ((0, max(0, self.voice_rows - len(units))), (0, 0)), constant_values=PAD)

    def speech_units(self, rows: Rows, frames: int) -> Units:
        """The inverse of `speech_rows`."""
        return (rows[self._cells(frames)] - self.stream_offsets).astype(np.uint16)

    def speech_length(self, frames: int, *, ended: bool) -> int:
        return frames + max(*self.delays, int(ended))

    def _cells(self, frames: int) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        return np.arange(frames)[:, None] + np.array(self.delays), np.arange(self.streams)
