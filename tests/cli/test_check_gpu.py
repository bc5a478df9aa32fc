import os
import subprocess
import sys

from espnet_cot.files.bundled import BUNDLED


def check_gpu(*arguments):
    variables = os.environ | {"ESPNET_COT_ENV": sys.prefix, "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([BUNDLED / "utils/check_gpu.sh", *arguments], env=variables, capture_output=True, text=True)


def test_with_no_gpu_it_refuses_in_one_line():
    run = check_gpu()
    assert run.returncode == 1 and run.stderr.startswith("check_gpu.sh: ") and run.stderr.count("\n") == 1


def test_its_cpu_mode_finds_the_tests_and_prints_the_speeds():
    run = check_gpu("--cpu", "--collect-only", "-q")  # the suite itself runs them
    assert run.returncode == 0 and "test_training.py" in run.stdout and '"path": "train, FSDP"' in run.stdout
