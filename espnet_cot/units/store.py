"""Units on disk: per shard, one flat array that is read by memory map, and an index into it."""

import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt

from espnet_cot.files.records import Record, read_versioned, write_json, write_lines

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
    """It holds 32 bytes for a clip, which it finds by the 64-bit hash of its name."""

    def __init__(self, shards: Sequence[Path]) -> None:
        self._shards, self._units = shards, []
        places = array("q")  # for each clip: hash, shard, first frame, end
        for number, shard in enumerate(shards):
            end = 0
            for entry in _entries(shard):
                places.extend((hash(entry["id"]), number, end, end := end + entry["frames"]))
            shape = (end, read_versioned(shard / LAYOUT, FORMAT)["streams"])
            # An empty file cannot be mapped.
            self._units.append(
                np.asarray(np.memmap(shard / UNITS, "<u2", "r", shape=shape) if end else np.zeros(shape, "<u2"))
            )
        table = np.array(places, np.int64).reshape(-1, 4)
        order = table[:, 0].argsort()
        self._hashes, self._places = table[order, 0], table[order, 1:]

    def __getitem__(self, name: str) -> Units:
        row = self._hashes.searchsorted(hash(name))
        if row == len(self) or self._hashes[row] != hash(name):
            raise KeyError(name)
        shard, start, end = self._places[row].tolist()
        return self._units[shard][start:end]

    def __iter__(self) -> Iterator[str]:
        return (entry["id"] for shard in self._shards for entry in _entries(shard))

    def __len__(self) -> int:
        return len(self._hashes)

    def __reduce__(self) -> tuple[type, tuple[Sequence[Path]]]:
        return UnitStore, (self._shards,)  # another process hashes differently


def _entries(shard: Path) -> Iterator[Record]:
    with (shard / INDEX).open("rb") as lines:
        yield from map(json.loads, lines)
