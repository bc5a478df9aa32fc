"""Progress and logs, on standard error."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress_bar(unit: str, total: int, done: int = 0, *, shown: bool = True) -> Any:
    # In a log file every refresh stays, so refresh rarely there.
    interval = 0.5 if sys.stderr.isatty() else 30
    return tqdm(
        total=total,
        initial=done,
        unit=f" {unit}",
        mininterval=interval,
        maxinterval=interval,
        smoothing=0.05,
        disable=not shown,
    )


def in_batches(items: Sequence[Item], size: int, unit: str) -> Iterator[Sequence[Item]]:
    with progress_bar(unit, len(items)) as bar:
        for start in range(0, len(items), size):
            yield (batch := items[start : start + size])
            bar.update(len(batch))


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


def show_logs() -> None:
    """In a process that is ours."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    logger = logging.getLogger("espnet_cot")
    logger.handlers, logger.propagate = [_AboveTheBar()], False
    logger.setLevel(logging.INFO)
