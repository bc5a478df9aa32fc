"""Markdown tables that read well in a terminal too."""

import re
from collections.abc import Iterable, Sequence


def escaped(text: str) -> str:
    """Text that stays text: no tag, link, image, emphasis or new line."""
    return re.sub(r"([|<\\`*$~&]|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.splitlines()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[escaped(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in cells)
