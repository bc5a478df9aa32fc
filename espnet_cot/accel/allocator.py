"""Settings of the C allocator and the garbage collector, for processes that are ours."""

import atexit
import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_freed_memory() -> None:
    """glibc would hand every large tensor back to the kernel, and Whisper spend a third of its time on page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**28)
        mallopt(M_TRIM_THRESHOLD, -1)  # never: each training step would fault its activations in again
        mallopt(M_ARENA_MAX, 1)  # so that what one thread frees serves the others


def collect_garbage_rarely() -> None:
    """A tenth of a short command would go on searching torch's and transformers' objects for cycles."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
