"""Calls for jobs to make. They are in a module of their own, which a job's process can import."""

import logging
import os
import signal
import time
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.records import write_lines
from espnet_cot.pipeline.shards import RECORDS


def copy_items(items, folder):
    seen = {name: os.environ.get(name) for name in ("SLURM_ARRAY_TASK_ID", "CUDA_VISIBLE_DEVICES", "HF_HUB_OFFLINE")}
    logging.getLogger("espnet_cot").info("Copied %s", list(items))
    write_lines(folder / RECORDS, ({"item": item, **seen} for item in items))


def fail_while(flag, items, folder):
    """On item 3, in the way that the file says."""
    if 3 in items and flag.exists():
        if flag.read_text() == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise UserError("three")
    copy_items(items, folder)


def wait_the_first_time(note):
    """Leaves its process id, and when run again ends at once."""
    if not Path(note).exists():
        Path(note).write_text(str(os.getpid()))
        time.sleep(120)
