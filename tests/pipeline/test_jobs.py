import functools
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from espnet_cot.console.errors import UserError
from espnet_cot.console.progress import show_logs
from espnet_cot.pipeline.launch.job import TICKET, Job
from espnet_cot.pipeline.launch.launcher import Launcher
from espnet_cot.pipeline.launch.slurm import Task, _minutes
from espnet_cot.pipeline.shards import read_records, run_shards
from espnet_cot.pipeline.stamps import Plan
from tests.invented import put
from tests.pipeline.work import copy_items, fail_while
from tests.processes import have_ended, until

WAITING_STAGE = """
import functools, pathlib, signal, sys
from espnet_cot.pipeline.launch.launcher import Launcher
from tests.pipeline.work import wait_the_first_time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes its background commands ignore it
root = pathlib.Path(sys.argv[1])
calls = {n: functools.partial(wait_the_first_time, root / f"note{n}") for n in (1, 2)}
Launcher(root, sys.argv[2], 2 * (sys.argv[2] == "local")).run(root / "exp/waiting", calls)
"""


@pytest.fixture
def root(tmp_path):
    show_logs()
    (folder := tmp_path / "a JOB's 100% home").mkdir()
    return folder


def start_waiting_stage(root, backend):
    stage = subprocess.Popen([sys.executable, "-c", WAITING_STAGE, root, backend], stderr=subprocess.DEVNULL)
    notes = [root / f"note{number}" for number in (1, 2)]
    until(lambda: stage.poll() or all(note.exists() and note.read_text() for note in notes), 20)
    return stage, [psutil.Process(int(note.read_text())) for note in notes]


@pytest.mark.parametrize("counts", [(1,), (12,), (40,), (12, 2)])
def test_shards_merge_by_number_whatever_an_earlier_plan_left(root, counts):
    for count in counts:
        run_shards(Launcher(root, ngpu=1), Plan(root / "dump/out", "settings"), copy_items, range(25), count)
    assert [record["item"] for record in read_records(root / "dump/out")] == list(range(25))


@pytest.mark.parametrize(("fault", "cause"), [("raise", "three"), ("kill", "it was killed")])
def test_a_failed_shard_names_its_log_and_is_the_only_one_redone(root, backend, fault, cause):
    plan, flag = Plan(root / "exp/JOB/out", "settings"), put(root / "flag", fault)
    stage = functools.partial(
        run_shards, Launcher(root, backend), plan, functools.partial(fail_while, flag), range(6), 3
    )
    log = root / "exp/log/Job.out/2.log"
    with pytest.raises(UserError, match=f"job 2 failed: {cause}.*; see {re.escape(str(log))}"):
        stage()
    assert ("UserError: three" in log.read_text()) == (fault == "raise")
    made = {path: path.stat().st_mtime_ns for path in plan.folder.glob("shard*/records.jsonl")}
    flag.unlink()
    stage()
    assert len(made) == 2 and made == {path: path.stat().st_mtime_ns for path in made}
    records = read_records(plan.folder)
    assert [record["item"] for record in records] == list(range(6))
    assert "Copied [2, 3]" in log.read_text()
    assert {record["HF_HUB_OFFLINE"] for record in records} == {None if backend == "local" else "1"}
    assert records[-1]["SLURM_ARRAY_TASK_ID"] == ("2" if backend == "slurm" else None)


def test_the_first_line_of_a_log_reruns_its_job(root):
    plan, flag = Plan(root / "dump/out", "settings"), put(root / "flag", "raise")
    with pytest.raises(UserError):
        run_shards(Launcher(root), plan, functools.partial(fail_while, flag), range(6), 1)
    flag.unlink()
    subprocess.run((root / "exp/log/out/1.log").read_text().splitlines()[0], shell=True, check=True, cwd="/")
    assert len(read_records(plan.folder)) == 6


def test_local_jobs_get_a_gpu_each(root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7,9")
    run_shards(Launcher(root, ngpu=2), Plan(root / "dump/out", None), copy_items, range(4), 4)
    assert {record["CUDA_VISIBLE_DEVICES"] for record in read_records(root / "dump/out")} == {"5", "7"}


def test_queue_pl_gets_the_site_s_flags_and_one_gpu_a_shard(root, queue):
    for ngpu in (0, 4):
        run_shards(Launcher(root, "queue", ngpu), Plan(root / "dump/out", ngpu), copy_items, range(2), 2)
    calls = (root / "queue_calls").read_text().splitlines()
    assert [call.split(" exp/")[0] for call in calls] == ["--mem 2G JOB=1:2", "--gpu 1 JOB=1:2"]


def test_ctrl_c_cancels_our_jobs(root, backend):
    stage, jobs = start_waiting_stage(root, backend)
    stage.send_signal(signal.SIGINT)
    stage.wait(10)
    until(lambda: have_ended(jobs), 10)
    if backend == "queue":
        assert (root.parent / "deleted").read_text() == "77\n"


def test_the_jobs_of_a_killed_stage_stop_before_the_next_run_s_begin(root, backend):
    stage, jobs = start_waiting_stage(root, backend)
    stage.kill()
    stage.wait()
    if backend != "local":  # a cluster's jobs outlast a lost terminal
        time.sleep(2.5)
        assert not have_ended(jobs)
        Launcher(root).run(root / "exp/other", {1: int})
    until(lambda: have_ended(jobs), 10)


def test_a_live_run_s_jobs_are_left_alone_by_another_s(root):
    stage, jobs = start_waiting_stage(root, "local")
    Launcher(root).run(root / "exp/other", {1: int})
    time.sleep(1)
    has_ended = have_ended(jobs)
    stage.kill()
    stage.wait()
    assert jobs and not has_ended


def test_a_job_that_slurm_warns_of_its_end_requeues_itself(root, slurm):
    stage, jobs = start_waiting_stage(root, "slurm")
    for job in jobs:
        job.send_signal(signal.SIGUSR2)
    assert stage.wait(100) == 0
    assert (root / "exp/log/waiting/1.log").read_text().count("Began on") == 2


@pytest.mark.parametrize(
    ("minutes", "saved", "requeued"), [(60, None, True), (10, None, False), (10, -1, False), (10, 1, True)]
)
def test_a_job_that_saved_nothing_in_its_whole_time_is_not_requeued(root, minutes, saved, requeued):
    job, began, checkpoint = Job(root, 1), time.time() - 570, saved and put(root / "checkpoint", "")
    if checkpoint:
        os.utime(checkpoint, (began + saved,) * 2)
    assert bool(Task([job], minutes, checkpoint, began).checkpoint()) == requeued
    assert ("time limit" in job.failure) != requeued


def test_a_cancelled_job_that_begins_late_leaves_the_next_run_s_record_alone(root):
    Launcher(root).run(root / "exp/any", {1: int})
    job = Job(root / "exp/log/any", 1)
    assert subprocess.run(job.command, env=os.environ | {TICKET: str(root / "gone")}, check=False).returncode == 1
    assert job.failure is None


def test_what_slurm_refuses_is_told_in_one_line(root, slurm, monkeypatch):
    monkeypatch.setenv("slurm_cpu", "--partition=nowhere")
    with pytest.raises(UserError, match=r"Slurm refused the job.*partition"):
        Launcher(root, "slurm").run(root / "exp/any", {1: int})


def test_srun_is_told_its_cores_as_sbatch_is(root, monkeypatch):
    put(root / "bin/sbatch", f'#!/bin/sh\ncp "$1" "{root}/script"\nexit 1\n').chmod(0o755)
    put(root / "bin/srun", "").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("slurm_gpu", "--cpus-per-task=3")
    with pytest.raises(UserError, match="Slurm refused"):
        Launcher(root, "slurm", ngpu=2).run_on_ranks(root / "exp/any", int, 1, 2)
    assert re.findall(r"(?m)^(\S+) .*--cpus-per-task=6\b", (root / "script").read_text()) == ["#SBATCH", "srun"]


def test_slurm_s_time_formats():
    limits = {"90": 90, "1:30": 2, "4:00:00": 240, "2-12": 3600, "1-0:30": 1470, "1-00:00:01": 1441}
    assert {limit: _minutes(limit) for limit in limits} == limits
