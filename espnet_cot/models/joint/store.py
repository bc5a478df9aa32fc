"""Log-mel on disk: a unit store whose 16 bits are half-precision floats."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from espnet_cot.models.joint.alignment import Floats
from espnet_cot.units.store import UnitStore, write_shard


def write_mels(folder: Path, bins: int, mels: Iterable[tuple[str, Floats]]) -> None:
    write_shard(folder, bins, ((name, mel.astype("<f2").view("<u2")) for name, mel in mels))


class MelStore(Mapping[str, Floats]):
    def __init__(self, shards: Sequence[Path]) -> None:
        self._units = UnitStore(shards)

    def frames(self, name: str) -> int:
        return len(self._units[name])

    def __getitem__(self, name: str) -> Floats:
        return self._units[name].view("<f2").astype(np.float32)

    def __iter__(self) -> Iterator[str]:
        return iter(self._units)

    def __len__(self) -> int:
        return len(self._units)
