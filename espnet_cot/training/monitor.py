"""What a run tells its board. None of it goes into the weights or the history, which must not depend on the machine."""

import contextlib
import logging
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import torch

from espnet_cot.console.errors import one_line
from espnet_cot.training.boards import Board, DevExample
from espnet_cot.training.settings import LoopSettings

log = logging.getLogger(__name__)

Item = TypeVar("Item")
DecodeExamples = Callable[[int], Sequence[DevExample]]  # at most so many, and the same ones each time


class Update(NamedTuple):
    learning_rate: float
    gradient_norm: float  # before clipping
    examples: int  # these two are over all ranks
    rows: int


class Monitor:
    """With no board, as on every rank but the first, it does nothing."""

    def __init__(
        self, board: Board | None, settings: LoopSettings, device: str, decode_examples: DecodeExamples | None
    ) -> None:
        self._board, self._settings, self._device, self._decode_examples = board, settings, device, decode_examples
        self._updates: list[Update] = []
        self._seconds = 0.0

    def timed(self, step: Callable[[], Update]) -> None:
        """Throughput is of the updates alone, without evaluation and saving."""
        began = time.perf_counter()
        update = step()
        if self._board:
            self._updates.append(update)
            self._seconds += time.perf_counter() - began

    def losses(self, step: int, set_name: str, means: Mapping[str, float]) -> None:
        if self._board:
            self._board.scalars(step, {f"{name}/{set_name}": value for name, value in means.items()})

    def vitals(self, step: int) -> None:
        """Of the updates since the last call."""
        if not self._board:
            return
        rates, norms, examples, rows = zip(*self._updates, strict=True)
        values = {
            "optimizer/learning_rate": rates[-1],
            "optimizer/gradient_norm": statistics.fmean(norms),
            "throughput/steps_per_second": len(rates) / self._seconds,
            "throughput/examples_per_second": sum(examples) / self._seconds,
            "throughput/rows_per_second": sum(rows) / self._seconds,
            "memory/peak_process_gib": _peak_process_bytes() / 2**30,
        }
        if self._device == "cuda":
            values["memory/peak_gpu_gib"] = torch.cuda.max_memory_allocated() / 2**30
        self._board.scalars(step, values)
        self._updates, self._seconds = [], 0.0

    def examples(self, step: int) -> None:
        """The model must be in evaluation mode."""
        if not (self._board and self._decode_examples and self._settings.log_examples):
            return
        # Decoding's shapes would each be compiled, and use up the graphs that training may have.
        eager = torch.compiler.set_stance("force_eager") if self._settings.compile else contextlib.nullcontext()
        gpus = [torch.cuda.current_device()] if self._device == "cuda" else []
        try:
            with eager, torch.random.fork_rng(gpus), torch.no_grad():
                examples = self._decode_examples(self._settings.log_examples)
        except Exception as error:  # a GPU with no room to decode, say, must not end days of training
            log.warning("Warning: no more dev examples are logged, for decoding them failed: %s", one_line(error))
            self._decode_examples, examples = None, []
        for number, example in enumerate(examples, 1):
            self._board.example(step, f"example{number}", example)


def evenly_chosen(items: Sequence[Item], count: int) -> list[Item]:
    """The middles of `count` equal runs, so that they are not all one conversation's greetings."""
    return [items[place] for place in sorted({len(items) * (2 * run + 1) // (2 * count) for run in range(count)})]


def _peak_process_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
