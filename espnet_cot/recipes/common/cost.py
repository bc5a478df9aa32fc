"""What a system's replies cost: its parameters, and the seconds spent on each exchange."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

from espnet_cot.console.progress import in_batches
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.pipeline.stamps import COST, shards_in

FORMAT = 1

Item = TypeVar("Item")


@dataclass
class Stopwatch:
    parameters: int = 0
    seconds: dict[str, float] = field(default_factory=dict)  # by exchange; loading a model is not counted

    def in_batches(self, items: Sequence[Item], size: int, name: Callable[[Item], str]) -> Iterator[Sequence[Item]]:
        """A batch's exchanges share its time equally."""
        for batch in in_batches(items, size, "exchanges"):
            start = time.perf_counter()
            yield batch
            self.seconds |= dict.fromkeys(map(name, batch), (time.perf_counter() - start) / len(batch))

    def write(self, folder: Path) -> None:
        write_json(folder / COST, {"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "Stopwatch | None":
        """Of all a folder's shards; None if any was not timed."""
        paths = [shard / COST for shard in shards_in(folder)]
        if not paths or not all(path.is_file() for path in paths):
            return None
        shards = [cls(**read_versioned(path, FORMAT)) for path in paths]
        return cls(shards[0].parameters, {name: spent for shard in shards for name, spent in shard.seconds.items()})
