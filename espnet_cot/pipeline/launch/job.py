"""One job: a call stored in a file, with a numbered log and a record of how it ended."""

import contextlib
import fcntl
import logging
import math
import os
import pickle
import shlex
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from espnet_cot.console.errors import UserError, one_line
from espnet_cot.console.progress import show_logs
from espnet_cot.files.atomic import write_text

Call = Callable[[], object]  # picklable

TICKET = "ESPNET_COT_TICKET"  # a file: the jobs of one launch run for as long as it exists
PARENT = "ESPNET_COT_PARENT"  # the process that a job on this machine must not outlive
# What a scheduler might not pass on. No token is among them, for they are written to the log.
CARRIED = (
    "ESPNET_COT_REVISIONS",
    "HF_HOME",
    "HF_HUB_CACHE",
    "XDG_CACHE_HOME",
    "TORCH_HOME",
    "ESPNET_COT_SPEEDUPS",
)


@dataclass(frozen=True)
class Job:
    folder: Path
    number: int  # from 1

    @classmethod
    def at(cls, file: Path) -> "Job":
        if file.suffix != ".job" or not file.stem.isdecimal() or not file.is_file():
            raise UserError(f"{file}: not a job that a stage wrote")
        return cls(file.absolute().parent, int(file.stem))

    @property
    def log(self) -> Path:
        return self._path("log")

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-P", "-m", "espnet_cot", "job", str(self._path("job"))]

    def prepare(self, call: Call) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._path("ended").unlink(missing_ok=True)
        with self._path("job").open("wb") as file:
            pickle.dump(Path.cwd(), file)  # relative paths in conf start here
            pickle.dump(call, file)
        if self.log.exists():
            self.log.replace(self._path("earlier.log"))
        carried = (f"{name}={shlex.quote(os.environ[name])}" for name in CARRIED if name in os.environ)
        self.log.write_text(" ".join([*carried, shlex.join(self.command)]) + "\n", encoding="utf-8")

    def load(self) -> Call:
        with self._path("job").open("rb") as file:
            os.chdir(pickle.load(file))
            return pickle.load(file)

    def run(self, call: Call | None = None) -> bool:
        """Say whether it went well. Of several ranks, the first to fail gives the cause."""
        try:
            (call or self.load())()
        except Exception as error:
            with self.log.open("a", encoding="utf-8") as log:
                traceback.print_exc(file=log)
            self.end(one_line(error))
            return False
        if "LOCAL_RANK" not in os.environ:  # a rank leaves that to its node
            self.end("")
        return True

    def run_here(self, call: Call) -> None:
        """In the stage's own process, with its messages both on the terminal and in the log."""
        logger, handler = logging.getLogger("espnet_cot"), logging.FileHandler(self.log, encoding="utf-8")
        logger.addHandler(handler)
        try:
            self.run(call)
        finally:
            logger.removeHandler(handler)
            handler.close()

    def begin(self) -> None:
        """In a process of its own, which may be a requeued one."""
        if _is_cancelled():
            sys.exit("This job was cancelled before it began.")
        self._path("ended").unlink(missing_ok=True)
        if TICKET in os.environ:  # and not by hand, at a terminal
            with self.log.open("a") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
        print(f"Began on {os.uname().nodename} at {time.ctime()}", file=sys.stderr, flush=True)

    @property
    def has_ended(self) -> bool:
        return self._path("ended").is_file()

    @property
    def ended_at(self) -> float:
        return self._path("ended").stat().st_mtime if self.has_ended else math.inf

    @property
    def failure(self) -> str | None:
        if not self.has_ended:
            return "it was killed, most often for lack of memory, time or disk, or it never began"
        return self._path("ended").read_text(encoding="utf-8") or None

    def end(self, failure: str) -> None:
        if not self.has_ended and not _is_cancelled():
            with contextlib.suppress(OSError):  # on a full disk, it will be reported as killed
                write_text(self._path("ended"), failure)

    def _path(self, kind: str) -> Path:
        return self.folder / f"{self.number}.{kind}"


def run_as_process(job: Job) -> int:
    """The body of `espnet-cot job`."""
    show_logs()
    if "LOCAL_RANK" not in os.environ:
        job.begin()
    threading.Thread(target=_exit_when_abandoned, daemon=True).start()
    if job.run():
        return 0
    print(f"espnet-cot: {job.failure}", file=sys.stderr)
    return 1


def _is_cancelled() -> bool:
    return TICKET in os.environ and not Path(os.environ[TICKET]).exists()


def _exit_when_abandoned() -> None:
    """So that a job never writes beside the next run's, whatever became of the run that started it."""
    parent = os.environ.get(PARENT)
    while not _is_cancelled() and (not parent or os.getppid() == int(parent)):
        time.sleep(0.2 if parent else 2)
    print("Cancelled.", file=sys.stderr, flush=True)
    os._exit(1)


@contextlib.contextmanager
def ticket_in(folder: Path) -> Iterator[Path]:
    """Ends the jobs of any launch whose run is gone, and on leaving, those of this one. A live run holds a lock."""
    folder.mkdir(parents=True, exist_ok=True)
    ticket = folder / f".ticket.{os.urandom(6).hex()}"
    try:
        with contextlib.ExitStack() as held:
            with FileLock(folder / ".lock"):
                for earlier in folder.glob(".ticket.*"):
                    with contextlib.suppress(BlockingIOError, FileNotFoundError), earlier.open("rb") as file:
                        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                        earlier.unlink()
                fcntl.flock(held.enter_context(ticket.open("wb")), fcntl.LOCK_EX)
            yield ticket
    finally:
        ticket.unlink(missing_ok=True)
