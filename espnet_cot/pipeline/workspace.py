"""The folders of a recipe, and which stage and code make each."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import OUT_OF_REACH
from espnet_cot.pipeline.code import code_digest
from espnet_cot.pipeline.stamps import SCRATCH, STAMP, Plan, Source, Stamp, changed_file, read_stamp, stored_stamp


@dataclass(frozen=True)
class Artifact:
    name: str  # the folder, below the recipe's
    stage: int
    code: str = field(default="", compare=False)  # the modules that make it, as `code_digest` takes them
    is_exact: bool = False  # every point of a sweep means this very folder


class Missing(UserError):
    """An artifact has not been made, or has been deleted."""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.forced: dict[int, str] = {}  # the stage that is to be redone, and the name of this attempt
        self.is_surveying = False  # stages only say what they would do, and an input may have been deleted
        self._checked: dict[tuple[Path, int, int], Stamp] = {}

    def name_of(self, artifact: Artifact) -> str:
        return artifact.name

    def path(self, artifact: Artifact) -> Path:
        return self.root / self.name_of(artifact)

    def code_of(self, artifact: Artifact) -> str:
        return code_digest(artifact.code.split())

    def plan(self, artifact: Artifact, settings: object, *inputs: Artifact, as_it_is: Artifact | None = None) -> Plan:
        """The work of making `artifact`. Its inputs must be up to date, but for one taken `as_it_is`."""
        sources = [self._source(each, each is not as_it_is) for each in (*inputs, as_it_is) if each]
        attempt, is_scratch = self.forced.get(artifact.stage, ""), artifact.name.startswith(SCRATCH)
        return Plan(
            self.path(artifact), settings, sources, self.code_of(artifact), attempt, not (is_scratch or attempt)
        )

    def stamp(self, artifact: Artifact) -> Stamp:
        """Without its files. They may be millions, so they are checked once for each time that it was written."""
        folder = self.path(artifact)
        if (folder / STAMP).is_file():
            written = (folder / STAMP).stat()
            version = folder, written.st_ino, written.st_mtime_ns
            if stamp := self._checked.get(version) or read_stamp(folder):
                return self._checked.setdefault(version, replace(stamp, files={}, digests={}))
        if changed := changed_file(folder, stored_stamp(folder)):
            raise UserError(f"{changed}: has changed since it was written; run stage {artifact.stage} again")
        raise Missing(f"{folder} is missing or incomplete: run stage {artifact.stage} first")

    def require(self, artifact: Artifact) -> Stamp:
        """The stamp of an artifact that follows from its inputs as they are now. Deleted inputs do not outdate it."""
        stamp = self.stamp(artifact)
        for source in stamp.inputs:
            earlier = Artifact(source.name, source.stage, is_exact=True)
            look_up = self.require if source.must_be_current else self.stamp
            if self.path(earlier).exists() and look_up(earlier).digest != source.digest:
                raise UserError(f"{self.path(artifact)} is older than {source.name}: run stage {artifact.stage} again")
        return stamp

    def lineage(self, *names: str) -> dict[str, Any]:
        """By folder, the settings of these artifacts and of all that they were made from.

        The nearest come first, but a model, with what it noted of its own, comes before all: those folders may have
        been made again since.
        """
        queue, noted, found = list(names), dict[str, Any](), {}
        for name in queue:
            if stamp := stored_stamp(self.root / name):
                found[name] = stamp.settings
                if not noted and "lineage" in stamp.notes:
                    noted = {name: stamp.settings, **stamp.notes["lineage"]}
                queue += [each.name for each in stamp.inputs if each.name not in queue and each.name not in noted]
        return noted | {name: settings for name, settings in found.items() if name not in noted}

    def _source(self, artifact: Artifact, must_be_current: bool) -> Source:
        try:
            digest = (self.require if must_be_current else self.stamp)(artifact).digest
        except Missing:
            if not self.is_surveying:
                raise
            digest = OUT_OF_REACH
        return Source(self.name_of(artifact), artifact.stage, digest, must_be_current)
