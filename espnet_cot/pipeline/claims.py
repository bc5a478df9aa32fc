"""Several runs in one recipe's folder. Each holds a locked file that says what it writes, for as long as it lasts."""

import fcntl
import json
import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from espnet_cot.console.errors import UserError

CLAIMS = "exp/.runs"


class Claim:
    def __init__(self, root: Path, descriptor: int) -> None:
        """`descriptor` is of a file in CLAIMS. The lock lasts while any process, such as run.sh, has it open."""
        self._root, self._descriptor = root, descriptor
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    @property
    def checked_conf(self) -> str | None:
        content = os.pread(self._descriptor, 1 << 20, 0)
        return json.loads(content)["conf"] if content else None

    def stake(self, tags: Collection[str], scoring: str, conf: str, *, alone: bool) -> None:
        """Runs may share the folder if each has its own `tags`, and they score alike. One that is `alone` may not."""
        with FileLock(self._root / CLAIMS / ".lock"):
            for name, other in self.others().items():
                shared = sorted({*tags} & {*other["tags"]})
                if shared or alone or other["alone"] or other["scoring"] != scoring:
                    what = f"exp/{shared[0]}" if shared else "what both runs need"
                    raise UserError(
                        f"{self._root}: another run ({name}) is at work here, and this one would clash with it "
                        f"over {what}; wait for it, or use another copy"
                    )
            staked = {"tags": [*tags], "scoring": scoring, "conf": conf, "alone": alone}
            os.ftruncate(self._descriptor, 0)
            os.pwrite(self._descriptor, json.dumps(staked).encode(), 0)

    def others(self) -> dict[str, dict[str, str]]:
        """What each other run that is at work has staked, by its host and process."""
        held = {path.name: self._held_by_another(path) for path in (self._root / CLAIMS).glob("[!.]*")}
        return {name: staked for name, staked in held.items() if staked}

    def _held_by_another(self, path: Path) -> dict[str, str] | None:
        try:
            with path.open("rb") as file:
                if os.path.sameopenfile(file.fileno(), self._descriptor) or not (content := file.read()):
                    return None
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()  # a killed run's
        except BlockingIOError:
            return json.loads(content)
        except FileNotFoundError:
            pass
        return None


@contextmanager
def claim_on(root: Path, descriptor: int | None = None) -> Iterator[Claim]:
    """run.sh's or, with no descriptor, one that lasts for the block."""
    if descriptor is not None:
        yield Claim(root, descriptor)
        return
    (root / CLAIMS).mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=root / CLAIMS, prefix=f"{os.uname().nodename}.{os.getpid()}.") as file:
        yield Claim(root, file.fileno())
