"""A full disk and damaged files get one line."""

import logging
import resource
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from matplotlib.figure import Figure
from safetensors import SafetensorError

from espnet_cot.cli import inference
from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError, one_line
from espnet_cot.files.records import read_json, read_lines
from espnet_cot.models.speechlm.sequences.text import PIECES_FILE
from espnet_cot.pipeline.launch.job import Job
from tests.invented import put
from tests.test_stored_formats import STORED

FULL = Path("/dev/full")
needs_a_full_device = pytest.mark.skipif(not FULL.exists(), reason="needs /dev/full")


def fill_database():
    database = sqlite3.connect(":memory:")
    database.executescript("pragma max_page_count=2; create table t(x); insert into t values (zeroblob(99999))")


def as_safetensors_does():
    raise SafetensorError("Error while serializing: I/O error: No space left on device (os error 28)")


@pytest.fixture
def run(monkeypatch, capsys):
    """A command whose body is `body`."""

    def run(body):
        monkeypatch.setattr(inference, "_transcribe", lambda _: body())
        return main(["transcribe", "--model=any", "any.wav"]), capsys.readouterr().err

    return run


@needs_a_full_device
@pytest.mark.parametrize(
    "write",
    [
        lambda: soundfile.write(FULL, np.zeros(99_999), 8000, format="WAV"),
        lambda: soundfile.write(FULL, np.zeros(99_999), 8000, format="FLAC"),
        lambda: np.zeros(99_999).tofile(FULL),
        lambda: torch.save(torch.zeros(99_999), FULL),
        lambda: Figure().savefig(FULL, format="svg"),
        fill_database,
        as_safetensors_does,
    ],
)
def test_a_full_disk_is_one_line_whichever_library_meets_it(run, write):
    status, error = run(write)
    assert (status, error.count("\n")) == (1, 1) and "the disk is full" in error and "make room" in error


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_disk_that_fills_in_the_middle_of_a_recording(tmp_path, name):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (9999, before[1]))
    try:
        with pytest.raises((AssertionError, RuntimeError)) as error:
            soundfile.write(tmp_path / name, np.random.default_rng(0).normal(0, 0.1, 99_999), 8000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "the disk is full" in one_line(error.value)


@needs_a_full_device
def test_a_job_whose_log_is_on_a_full_disk_prints_no_traceback(run, tmp_path):
    (job := Job(tmp_path, 1)).log.symlink_to(FULL)
    status, error = run(lambda: job.run_here(lambda: logging.getLogger("espnet_cot").info("Working")))
    assert status == 1 and "the disk is full" in error and "Traceback" not in error


def test_a_bug_keeps_its_traceback(run):
    with pytest.raises(ZeroDivisionError):
        run(lambda: 1 / 0)


@pytest.mark.parametrize("kept", [0, 1000])
def test_an_empty_or_cut_sentencepiece_file_is_named(tmp_path, capfd, kept):
    path = shutil.copytree(STORED / "model", tmp_path / "model") / "text" / PIECES_FILE
    path.write_bytes(path.read_bytes()[:kept])
    assert main(["transcribe", f"--model={tmp_path}/model", "any.wav"]) == 1
    [line] = capfd.readouterr().err.splitlines()
    assert f"{path}: is empty or damaged" in line


@pytest.mark.parametrize("read", [read_json, read_lines])
def test_json_is_read_up_to_its_limit_of_depth(tmp_path, read):
    assert read(put(tmp_path / "a.json", "[" * 100 + "]" * 100))
    for depth in (101, 100_000):
        with pytest.raises(UserError, match=r"a\.json: nested more than 100 levels"):
            read(put(tmp_path / "a.json", "[" * depth + "]" * depth))


def test_a_cut_json_line_is_named(tmp_path):
    with pytest.raises(UserError, match=r"a\.jsonl:2: not valid JSON"):
        read_lines(put(tmp_path / "a.jsonl", '{}\n{"id": \n'))
