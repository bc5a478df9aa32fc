"""The one exception that users are meant to read, and any fault as one line."""

import re
import traceback

# Each library raises its own kind of error: the system's words, SQLite's, NumPy's and torch's.
FULL_DISK = re.compile(
    r"No space left on device|quota exceeded|disk is full|requested and \d+ written|file write failed|unexpected pos"
)


class UserError(Exception):
    """A fault in the user's input or set-up. The message names the file, the cause and the fix."""


def is_full_disk(error: BaseException | None) -> bool:
    """Also where another error was raised in handling it."""
    if error is None or isinstance(error, UserError):
        return False
    frames = {
        (frame.f_globals.get("__name__"), frame.f_code.co_name) for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    # soundfile tells only that it wrote too little, or that the system refused.
    in_soundfile = ("soundfile", "write") in frames and (
        isinstance(error, AssertionError) or re.search("System error|initialization of the flac", str(error))
    )
    return bool(in_soundfile or FULL_DISK.search(str(error))) or is_full_disk(error.__context__)


def one_line(error: BaseException) -> str:
    if is_full_disk(error):
        place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        return f"{place}cannot write, for the disk is full or over its quota; make room and run again"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    text = " ".join(str(error).splitlines())
    return text if isinstance(error, UserError) else f"{type(error).__name__}: {text[:500]}"
