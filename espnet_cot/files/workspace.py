"""The folders of a recipe, and which stage and code make each."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from espnet_cot.errors import UserError
from espnet_cot.files.code import code_digest
from espnet_cot.files.digests import OUT_OF_REACH
from espnet_cot.files.stamps import SCRATCH, STAMP, Source, Stamp, Work, changed_file, read_stamp, stored_stamp


@dataclass(frozen=True)
class Product:
    name: str  # the folder, below the recipe's
    stage: int
    code: str = field(default="", compare=False)  # the modules that make it, as `code_digest` takes them


class Missing(UserError):
    """A product has not been made, or has been deleted."""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.forced: dict[int, str] = {}  # the stage that is to be redone, and the name of this attempt
        self.is_surveying = False  # stages only say what they would do, and an input may have been deleted
        self._checked: dict[tuple[Product, int, int], Stamp] = {}

    def path(self, product: Product) -> Path:
        return self.root / product.name

    def code_of(self, product: Product) -> str:
        return code_digest(product.code.split())

    def work(self, product: Product, settings: object, *inputs: Product, as_it_is: Product | None = None) -> Work:
        """The work of making `product`. Its inputs must be up to date, but for one taken `as_it_is`."""
        sources = [self._source(each, each is not as_it_is) for each in (*inputs, as_it_is) if each]
        attempt, is_scratch = self.forced.get(product.stage, ""), product.name.startswith(SCRATCH)
        return Work(self.path(product), settings, sources, self.code_of(product), attempt, not (is_scratch or attempt))

    def stamp(self, product: Product) -> Stamp:
        """Without its files. They may be millions, so they are checked once for each time that it was written."""
        folder = self.path(product)
        if (folder / STAMP).is_file():
            written = (folder / STAMP).stat()
            version = product, written.st_ino, written.st_mtime_ns
            if stamp := self._checked.get(version) or read_stamp(folder):
                return self._checked.setdefault(version, replace(stamp, files={}, digests={}))
        if changed := changed_file(folder, stored_stamp(folder)):
            raise UserError(f"{changed}: has changed since it was written; run stage {product.stage} again")
        raise Missing(f"{folder} is missing or incomplete: run stage {product.stage} first")

    def require(self, product: Product) -> Stamp:
        """The stamp of a product that follows from its inputs as they are now. Deleted inputs do not outdate it."""
        stamp = self.stamp(product)
        for source in stamp.inputs:
            earlier = Product(source.name, source.stage)
            look_up = self.require if source.must_be_current else self.stamp
            if self.path(earlier).exists() and look_up(earlier).digest != source.digest:
                raise UserError(f"{self.path(product)} is older than {source.name}: run stage {product.stage} again")
        return stamp

    def lineage(self, *names: str) -> dict[str, Any]:
        """By folder, the settings of these products and of all that they were made from.

        The nearest come first, but what a model noted of its own comes before all: those folders may have been
        made again since.
        """
        queue, noted, found = list(names), dict[str, Any](), {}
        for name in queue:
            if stamp := stored_stamp(self.root / name):
                found[name], noted = stamp.settings, stamp.notes.get("lineage", {}) | noted
                queue += [each.name for each in stamp.inputs if each.name not in queue and each.name not in noted]
        return noted | {name: settings for name, settings in found.items() if name not in noted}

    def _source(self, product: Product, must_be_current: bool) -> Source:
        try:
            digest = (self.require if must_be_current else self.stamp)(product).digest
        except Missing:
            if not self.is_surveying:
                raise
            digest = OUT_OF_REACH
        return Source(product.name, product.stage, digest, must_be_current)
