"""Jobs under SGE or PBS, through the site's own Kaldi-style queue.pl or pbs.pl."""

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence

from espnet_cot.console.errors import UserError
from espnet_cot.pipeline.launch.job import CARRIED, Job
from espnet_cot.pipeline.launch.needs import Needs

SUBMITTED = re.compile(r"(?m)^Your job(?:-array)? (\d+)|^(\d+(?:\[\])?\.\S+)$")  # by SGE's qsub, or by PBS's


def run_in_queue(jobs: Sequence[Job], needs: Needs, environment: Mapping[str, str]) -> None:
    variable = "cuda_cmd" if needs.gpus else "train_cmd"
    if not (queue := shlex.split(os.environ.get(variable, ""))):
        raise UserError(f"cmd.sh: cmd_backend=queue needs {variable}, such as 'queue.pl --mem 8G'")
    # These scripts replace the letters JOB wherever they stand. So they get short relative paths, and no others.
    folder = jobs[0].folder.relative_to(needs.root)
    exported = {name: os.environ[name] for name in CARRIED if name in os.environ} | dict(environment)
    lines = [f"export {name}={shlex.quote(value)}" for name, value in exported.items()]
    lines += ['case "$1" in', *(f"{n}) exec {shlex.join(job.command)} ;;" for n, job in enumerate(jobs, 1)), "esac"]
    (needs.root / folder / "jobs.sh").write_text("\n".join(lines) + "\n", encoding="utf-8")
    receipt = needs.root / folder / "queue/q/task.log"
    receipt.unlink(missing_ok=True)
    command = [*queue, *(["--gpu", str(needs.gpus)] if needs.gpus else []), f"JOB=1:{len(jobs)}"]
    command += [f"{folder}/queue/task.JOB.log", "bash", f"{folder}/jobs.sh", "JOB"]
    try:
        subprocess.run(command, cwd=needs.root, stdin=subprocess.DEVNULL, check=False)  # each job tells how it ended
    except FileNotFoundError:
        raise UserError(
            f"cmd.sh: {variable} names {queue[0]}, which is not on PATH; add its folder in path.sh"
        ) from None
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):  # jobs that this misses end when they see that their ticket is gone
            if submitted := SUBMITTED.search(receipt.read_text(errors="replace")):
                subprocess.run(["qdel", submitted[1] or submitted[2]], check=False)
        raise
