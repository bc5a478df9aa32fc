"""Work kept item by item, under a digest of each one's content: a kill, an edit or another --nj repeats none of it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.files.records import Record, read_json, write_json
from espnet_cot.pipeline.launch.launcher import Launcher

Items = Sequence[tuple[str, Path]]  # audio files, each after its digest


@dataclass(frozen=True)
class Store:
    folder: Path  # named for all that the work depends on

    def fill(
        self, files: Mapping[str, Path], work: Callable[["Store", Items], None], launcher: Launcher, nj: int
    ) -> None:
        """Have `work` put a record for each file that has none, in at most `nj` jobs."""
        missing = [(digest, path) for digest, path in files.items() if not self._record(digest).is_file()]
        count = min(nj, len(missing))
        launcher.run(self.folder, {n + 1: functools.partial(work, self, missing[n::count]) for n in range(count)})

    def put(self, digest: str, record: Record) -> None:
        write_json(self._record(digest), record)

    def get(self, digest: str) -> Record:
        return read_json(self._record(digest))

    def forget_those_without_audio(self, digests: Sequence[str]) -> None:
        """Replies take room, and may have been deleted."""
        for digest in digests:
            if (
                self._record(digest).is_file()
                and self.get(digest).get("has_audio")
                and not self.audio(digest).is_file()
            ):
                self._record(digest).unlink()

    def audio(self, digest: str) -> Path:
        return self.folder / f"{digest}.wav"

    def _record(self, digest: str) -> Path:
        return self.folder / f"{digest}.json"
