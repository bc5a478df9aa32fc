"""Finding the files of an LDC corpus by name, however a site has unpacked its discs."""

import filecmp
import re
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.search import files_below


class Discs:
    def __init__(self, root: Path) -> None:
        self.root = root
        # Fisher's bbn_orig holds a second copy of its transcripts, in another format.
        self._files = [path for path in files_below(root) if "bbn_orig" not in map(str.lower, path.parts)]

    def find(self, pattern: str, *, needed_as: str | None = None) -> dict[str, Path]:
        """Files whose whole name matches in any letter case, by the pattern's groups, joined and in lower case."""
        expression, found = re.compile(pattern, re.IGNORECASE), dict[str, Path]()
        for path in self._files:
            if match := expression.fullmatch(path.name):
                first = found.setdefault("".join(match.groups()).lower(), path)
                if first != path and not filecmp.cmp(first, path):
                    raise UserError(f"{first} and {path} are the same file of the corpus, but differ; keep one")
        if needed_as and not found:
            raise UserError(f"{self.root}: holds no file like {needed_as}, at any depth")
        return found
