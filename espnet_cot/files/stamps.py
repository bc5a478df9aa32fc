"""A stamp says what a folder was made from, so that finished work is reused only when it still applies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from espnet_cot.errors import UserError
from espnet_cot.files.atomic import replacing_folder
from espnet_cot.files.fingerprints import content_digest, fingerprint
from espnet_cot.files.records import read_versioned, write_json

STAMP = "stamp.json"
FORMAT = 1
AUDIO = "audio"  # a subfolder too large to hash; the folder's key stands for its content
COST = "cost.json"  # what the work took, which differs from run to run and is no part of its content


class Source(NamedTuple):
    """An input, as it was when it was used."""

    name: str
    stage: int
    digest: str
    must_be_current: bool = True


@dataclass(frozen=True)
class Stamp:
    key: str  # of the settings and inputs
    digest: str  # of the content: work that comes out the same leaves later stages finished
    files: dict[str, int]  # sizes
    settings: Any
    inputs: list[Source]


def read_stamp(folder: Path) -> Stamp | None:
    """None if the folder is unfinished, or has since lost a file or part of one."""
    if not (folder / STAMP).is_file():
        return None
    stamp = Stamp(**read_versioned(folder / STAMP, FORMAT))
    whole = all(
        (folder / name).is_file() and (folder / name).stat().st_size == size for name, size in stamp.files.items()
    )
    return stamp if whole else None


@dataclass(frozen=True)
class Work:
    """A folder to be made from some settings and inputs."""

    folder: Path
    settings: Any
    inputs: list[Source] = field(default_factory=list)

    @property
    def key(self) -> str:
        return fingerprint(self.settings, [source.digest for source in self.inputs])

    @property
    def done(self) -> bool:
        stamp = read_stamp(self.folder)
        return stamp is not None and stamp.key == self.key

    @contextmanager
    def building(self) -> Iterator[Path]:
        """Yield a draft folder, which replaces the old one only when the block succeeds."""
        if self.folder.exists() and any(self.folder.iterdir()) and not (self.folder / STAMP).is_file():
            raise UserError(f"{self.folder}: holds files that no stage wrote; move them away and run again")
        with replacing_folder(self.folder) as draft:
            yield draft
            self._stamp(draft)

    @contextmanager
    def in_place(self) -> Iterator[Path]:
        """For a folder of shards, which must outlive a failure."""
        (self.folder / STAMP).unlink(missing_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        yield self.folder
        self._stamp(self.folder)

    def _stamp(self, folder: Path) -> None:
        found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.name != STAMP)
        # Shard by shard under each file name, so that the digest does not depend on where shards were cut.
        names = sorted(found, key=lambda name: (name.name, len(name.parts[0]), name))
        names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
        hashed = (name for name in names if AUDIO not in name.parts and name.name != COST and not _repeats(name))
        content = content_digest(folder / name for name in hashed)
        digest = fingerprint(content, self.key if any(AUDIO in name.parts for name in names) else None)
        sizes = {name.as_posix(): (folder / name).stat().st_size for name in names}
        write_json(
            folder / STAMP, {"format": FORMAT, **asdict(Stamp(self.key, digest, sizes, self.settings, self.inputs))}
        )


def _repeats(name: Path) -> bool:
    """A shard's .json files describe all shards alike, so the first shard's stand for the rest."""
    return name.suffix == ".json" and name.parts[0].startswith("shard") and name.parts[0] != "shard1"
