"""The folders of a recipe, and which stage makes each."""

from dataclasses import dataclass, replace
from pathlib import Path

from espnet_cot.errors import UserError
from espnet_cot.files.stamps import STAMP, Source, Stamp, Work, read_stamp


@dataclass(frozen=True)
class Product:
    name: str  # the folder, below the recipe's
    stage: int


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._checked: dict[tuple[Product, int, int], Stamp] = {}

    def path(self, product: Product) -> Path:
        return self.root / product.name

    def work(self, product: Product, settings: object, *inputs: Product, as_it_is: Product | None = None) -> Work:
        """The work of making `product`. Its inputs must be up to date, but for one taken `as_it_is`."""
        sources = [Source(source.name, source.stage, self.require(source).digest) for source in inputs]
        if as_it_is is not None:
            sources.append(Source(as_it_is.name, as_it_is.stage, self.stamp(as_it_is).digest, must_be_current=False))
        return Work(self.path(product), settings, sources)

    def stamp(self, product: Product) -> Stamp:
        """Without its files. They may be millions, so they are checked once for each time that it was written."""
        folder = self.path(product)
        if (folder / STAMP).is_file():
            written = (folder / STAMP).stat()
            version = product, written.st_ino, written.st_mtime_ns
            if stamp := self._checked.get(version) or read_stamp(folder):
                return self._checked.setdefault(version, replace(stamp, files={}))
        raise UserError(f"{folder} is missing or incomplete: run stage {product.stage} first")

    def require(self, product: Product) -> Stamp:
        """The stamp of a product that follows from its inputs as they are now. Deleted inputs do not outdate it."""
        stamp = self.stamp(product)
        for source in (Source(*values) for values in stamp.inputs):
            earlier, look_up = (
                Product(source.name, source.stage),
                self.require if source.must_be_current else self.stamp,
            )
            if self.path(earlier).exists() and look_up(earlier).digest != source.digest:
                raise UserError(f"{self.path(product)} is older than {source.name}: run stage {product.stage} again")
        return stamp
