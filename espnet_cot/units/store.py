"""Units on disk: per shard, one flat array that is read by memory map, and an index into it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt

from espnet_cot.files.records import read_lines, read_versioned, write_json, write_lines

Units = npt.NDArray[np.uint16]  # [frames, streams]

UNITS = "units.u16"
INDEX = "index.jsonl"
LAYOUT = "layout.json"
FORMAT = 1


def write_shard(folder: Path, streams: int, clips: Iterable[tuple[str, Units]]) -> None:
    index = []
    with (folder / UNITS).open("wb") as file:
        for name, units in clips:
            file.write(units.astype("<u2").tobytes())
            index.append({"id": name, "frames": len(units)})
    write_lines(folder / INDEX, index)
    write_json(folder / LAYOUT, {"format": FORMAT, "streams": streams})


class UnitStore(Mapping[str, Units]):
    def __init__(self, shards: Sequence[Path]) -> None:
        self._places: dict[str, tuple[Units, int, int]] = {}
        for shard in shards:
            streams, index = read_versioned(shard / LAYOUT, FORMAT)["streams"], read_lines(shard / INDEX)
            shape = (sum(entry["frames"] for entry in index), streams)
            # An empty file cannot be mapped.
            units = np.asarray(
                np.memmap(shard / UNITS, "<u2", "r", shape=shape) if shape[0] else np.zeros(shape, "<u2")
            )
            start = 0
            for entry in index:
                self._places[entry["id"]] = (units, start, start := start + entry["frames"])

    def __getitem__(self, name: str) -> Units:
        units, start, end = self._places[name]
        return units[start:end]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
