import os
import shutil
import socket
import subprocess
import time

import pytest

from espnet_cot.pipeline.launch import launcher
from espnet_cot.pipeline.launch.ranks import free_port
from tests.invented import put

# As Kaldi's scripts do, it replaces JOB in every argument, and runs each task from a clean environment.
QUEUE_PL = r"""#!/usr/bin/env bash
echo "$@" >>queue_calls
while [[ $1 == --* ]]; do shift 2; done
count=${1#JOB=1:} log=$2 && shift 2
mkdir -p "$(dirname "$log")/q"
echo "Your job-array 77.1-$count:1 has been submitted" >"$(dirname "$log")/q/task.log"
for task in $(seq "$count"); do
    setsid env -i PATH="$PATH" PYTHONPATH="$PYTHONPATH" "${@//JOB/$task}" >"${log//JOB/$task}" 2>&1 &
done
wait
"""


@pytest.fixture
def queue(tmp_path, monkeypatch):
    put(tmp_path / "bin/queue.pl", QUEUE_PL).chmod(0o755)
    put(tmp_path / "bin/qdel", f'#!/bin/sh\necho "$@" >"{tmp_path}/deleted"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("train_cmd", "queue.pl --mem 2G")
    monkeypatch.setenv("cuda_cmd", "queue.pl")


@pytest.fixture(scope="session")
def slurm_conf(tmp_path_factory):
    """A cluster of one node on loopback."""
    if os.geteuid() != 0 or not all(map(shutil.which, ("slurmctld", "slurmd", "munged"))):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0]
    files = {"StateSaveLocation": "state", "SlurmdSpoolDir": "spool", "SlurmctldPidFile": "1", "SlurmdPidFile": "2"}
    settings = {name: folder / file for name, file in files.items()} | {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={folder}/munge,cred_expire=10",  # a requeued job waits for its credential to expire
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "SlurmdParameters": "config_overrides",
        "MailProg": "/bin/true",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4",
        "PartitionName": "main Nodes=ALL Default=YES",
    }
    conf = put(folder / "slurm.conf", "".join(f"{name}={value}\n" for name, value in settings.items()))
    put(folder / "key", os.urandom(64)).chmod(0o600)
    own = (
        f"--{flag}={folder}/{name}"
        for flag, name in (("key-file", "key"), ("socket", "munge"), ("pid-file", "3"), ("seed-file", "4"))
    )
    environment, daemons = os.environ | {"SLURM_CONF": str(conf)}, []
    try:
        with (folder / "log").open("w") as log:
            for command in (["munged", "-F", "--force", *own], ["slurmctld", "-D"], ["slurmd", "-D"]):
                daemons.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
                time.sleep(0.5)
        deadline = time.monotonic() + 60
        while (
            subprocess.run(["sinfo", "-ho", "%t"], env=environment, capture_output=True, check=False).stdout
            != b"idle\n"
        ):
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.5)
        yield conf
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


@pytest.fixture
def slurm(slurm_conf, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", str(slurm_conf))


@pytest.fixture(params=["local", "slurm", "queue"])
def backend(request, monkeypatch):
    monkeypatch.setattr(launcher, "FILE_DELAY", 1)
    if request.param != "local":
        request.getfixturevalue(request.param)
    return request.param
