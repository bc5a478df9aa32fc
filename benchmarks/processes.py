"""The time and the memory of a command."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass

import psutil

ESPNET_COT = (sys.executable, "-m", "espnet_cot")


@dataclass(frozen=True)
class Cost:
    seconds: float
    own_gb: float  # without mapped files, which the kernel takes back as it needs
    all_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.own_gb:.2f} GB ({self.all_gb:.2f} with mapped files)"


def cost_of(*command: object) -> Cost:
    """Memory is the peak of its largest process. What it prints goes to standard error."""
    began, own, everything = time.monotonic(), 0, 0
    process = psutil.Popen([str(word) for word in command], stdout=sys.stderr)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            for memory in (each.memory_info() for each in (process, *process.children(recursive=True))):
                own, everything = max(own, memory.rss - memory.shared), max(everything, memory.rss)
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.monotonic() - began, own / 1e9, everything / 1e9)
