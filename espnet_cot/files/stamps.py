"""A stamp says what a folder was made from, so that finished work is reused only when it still applies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from espnet_cot.errors import UserError
from espnet_cot.files.atomic import replacing_folder, share_as_folder_is
from espnet_cot.files.fingerprints import content_digest, fingerprint
from espnet_cot.files.records import read_versioned, write_json

STAMP = "stamp.json"
FORMAT = 1
AUDIO = "audio"  # a subfolder too large to hash; the folder's key stands for its content
COST = "cost.json"  # what the work took, which differs from run to run and is no part of its content
BESIDE_A_MODEL = "inference.json"  # written after the stamp, for it does not make another model
LITTER = re.compile(r"\.DS_Store|Thumbs\.db|\.nfs\w+|\.draft\d+\..*")  # of file managers, NFS and killed writes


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


def written_files(folder: Path) -> set[str]:
    """Those that a stage put there, whatever has come or gone since."""
    if not (folder / STAMP).is_file():
        return set()
    names = set(read_versioned(folder / STAMP, FORMAT)["files"])
    return names | {STAMP} | ({BESIDE_A_MODEL} if "model.json" in names else set())


def require_removable(folder: Path) -> None:
    """A stage removes only what a stage wrote."""
    own = written_files(folder)
    for path in folder.rglob("*"):
        is_own = path.relative_to(folder).as_posix() in own or LITTER.fullmatch(path.name)
        if not is_own and (path.is_symlink() or not path.is_dir()):
            raise UserError(f"{path}: no stage wrote this, and its folder must be replaced; move it away")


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
        require_removable(self.folder)
        with replacing_folder(self.folder) as draft:
            yield draft
            share_as_folder_is(draft)
            self._stamp(draft)
            require_removable(self.folder)  # the work may have taken days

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
