"""A stamp says what a folder holds and what it was made from: finished work is reused only while both hold."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import replacing_folder, share_as_folder_is
from espnet_cot.files.digests import content_digest, file_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_versioned, write_json

STAMP = "stamp.json"
FORMAT = 1
AUDIO = "audio"  # a subfolder of many files, which have the same names in any shard
COST = "cost.json"  # what the work took, which differs from run to run and is no part of its content
BESIDE_A_MODEL = "inference.json"  # written after the stamp, for it does not make another model
SCRATCH = "dump"  # below a recipe: nothing there is a user's to edit, so what is damaged is made again unasked
SHARD = re.compile(r"shard[1-9]\d*")
LITTER = re.compile(r"\.DS_Store|Thumbs\.db|\.nfs\w+|\.draft\d+\..*")  # of file managers, NFS and killed writes


def release() -> str:
    return version("espnet-cot")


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
    digests: dict[str, str] = field(default_factory=dict)  # by file
    code: str = ""
    release: str = "an earlier release"
    attempt: str = ""
    notes: dict[str, Any] = field(default_factory=dict)


def stored_stamp(folder: Path) -> Stamp | None:
    """As it was written, whatever has become of the files."""
    if not (path := folder / STAMP).is_file():
        return None
    try:
        stored = read_versioned(path, FORMAT)
        stored["inputs"] = [Source(*values) for values in stored["inputs"]]
        return Stamp(**stored)
    except (KeyError, TypeError):
        raise UserError(f"{path}: not a stamp that this release can read; move its folder away") from None


def read_stamp(folder: Path) -> Stamp | None:
    """None if the folder is unfinished, or a file of it has since been lost or changed."""
    stamp = stored_stamp(folder)
    is_whole = stamp and all((folder / name).is_file() for name in stamp.files) and not changed_file(folder, stamp)
    return stamp if is_whole else None


def changed_file(folder: Path, stamp: Stamp | None) -> Path | None:
    for name, size in stamp.files.items() if stamp else ():
        path, digest = folder / name, stamp and stamp.digests.get(name)
        if path.is_file() and (path.stat().st_size != size or (digest and file_digest(path) != digest)):
            return path
    return None


def written_files(folder: Path) -> set[str]:
    """Those that a stage put there, whatever has come or gone since."""
    if not (stamp := stored_stamp(folder)):
        return set()
    return {*stamp.files, STAMP, *[BESIDE_A_MODEL] * ("model.json" in stamp.files)}


def shards_in(folder: Path) -> list[Path]:
    shards = (path for path in folder.glob("shard*") if SHARD.fullmatch(path.name) and path.is_dir())
    return sorted(shards, key=lambda shard: (len(shard.name), shard.name))


@dataclass(frozen=True)
class Plan:
    """A folder to be made from some settings and inputs, by some code."""

    folder: Path
    settings: Any
    inputs: list[Source] = field(default_factory=list)
    code: str = ""
    attempt: str = ""  # under --force: only what this attempt made counts as done
    guards_edits: bool = False  # a file that has changed since it was written may be a user's work
    notes: dict[str, Any] = field(default_factory=dict)  # for the stamp, and no part of the key

    @property
    def key(self) -> str:
        return fingerprint(self.settings, [source.digest for source in self.inputs])

    @property
    def done(self) -> bool:
        stamp = read_stamp(self.folder)
        return bool(stamp and (stamp.key, stamp.code) == (self.key, self.code) and self.attempt in ("", stamp.attempt))

    def part(self, name: str, settings: object) -> "Plan":
        """A folder within this one, which is finished and reused on its own."""
        return Plan(self.folder / name, settings, [], self.code, self.attempt, self.guards_edits)

    def require_removable(self) -> None:
        """A stage removes only what a stage wrote."""
        written = written_files(self.folder)
        for path in self.folder.rglob("*"):
            is_own = path.relative_to(self.folder).as_posix() in written or LITTER.fullmatch(path.name)
            if not is_own and (path.is_symlink() or not path.is_dir()):
                raise UserError(f"{path}: no stage wrote this, and its folder must be replaced; move it away")
        if self.guards_edits and (path_changed := changed_file(self.folder, stored_stamp(self.folder))):
            raise UserError(
                f"{path_changed}: has changed since its stage wrote it, and its folder must be replaced; "
                "move it away, or run that stage with --force"
            )

    @contextmanager
    def building(self) -> Iterator[Path]:
        """Yield a draft folder, which replaces the old one only when the block succeeds."""
        self.require_removable()
        with replacing_folder(self.folder) as draft:
            yield draft
            share_as_folder_is(draft)
            self._stamp(draft, [path.relative_to(draft) for path in draft.rglob("*") if path.is_file()])
            self.require_removable()  # the work may have taken days

    @contextmanager
    def in_place(self, *patterns: str) -> Iterator[Path]:
        """For work that must outlive a failure. It owns its shards' files, and those that match `patterns`."""
        (self.folder / STAMP).unlink(missing_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        yield self.folder
        names = [Path(shard.name, name) for shard in shards_in(self.folder) for name in written_files(shard)]
        matching = (path.relative_to(self.folder) for pattern in patterns for path in self.folder.glob(pattern))
        self._stamp(self.folder, [*names, *matching])

    def _stamp(self, folder: Path, found: Sequence[Path]) -> None:
        # Shard by shard under each file name, so that the digest does not depend on where shards were cut.
        names = sorted((name for name in found if name.name != STAMP), key=lambda n: (n.name, len(n.parts[0]), n))
        digests = {name.as_posix(): file_digest(folder / name) for name in names}
        hashed = (name for name in names if AUDIO not in name.parts and name.name != COST and not _repeats(name))
        audio = sorted({(name.name, digests[name.as_posix()]) for name in names if AUDIO in name.parts})
        digest = fingerprint(content_digest(folder / name for name in hashed), audio or None)
        sizes = {name: (folder / name).stat().st_size for name in digests}
        made = self.settings, self.inputs, digests, self.code, release(), self.attempt, self.notes
        write_json(folder / STAMP, {"format": FORMAT, **asdict(Stamp(self.key, digest, sizes, *made))})


def _repeats(name: Path) -> bool:
    """A shard's .json files describe all shards alike, so the first shard's stand for the rest."""
    return name.suffix == ".json" and name.parts[0].startswith("shard") and name.parts[0] != "shard1"
