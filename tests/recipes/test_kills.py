"""kill -9 in tokenizing, training and decoding. ESPNET_COT_TEST_KILLS sets how often."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import psutil

from espnet_cot.recipes.dialogue.recipe import Recipe
from tests.processes import have_ended, until
from tests.tiny_recipe import run_stages

KILLS = int(os.environ.get("ESPNET_COT_TEST_KILLS", 3))
FLAGS = [
    "--nj=2",
    "--inference_nj=2",
    "--set=train.save_every=7",
    "--set=train.noise.dropout=0.1",
    "--set=train.keep=best",
]
FLAGS += ["--set=train.eval_every=10", "--set=decode.max_speech_seconds=20", "--set=decode.samples=30"]
# By stage: what it makes, and a file that shows that it has got past loading and is at work.
TARGETS = {
    5: ("dump/units/train", "dump/units/train/.draft.shard*/units.u16"),
    8: ("exp/cot/[mr]*", "exp/cot/runs/*/kept.safetensors"),
    9: ("exp/cot/decode", "exp/cot/decode/test/.draft.shard*/units.u16"),
}


def contents(recipe):
    kept = ("dump/units/*/shard*/*", "exp/cot/model/*.*", "exp/cot/decode/*/shard*/*")
    paths = (path for pattern in kept for path in recipe.glob(pattern) if path.name not in ("cost.json", "stamp.json"))
    return {path.relative_to(recipe): path.read_bytes() for path in paths if not path.name.startswith(".")}


def start(recipe, number):
    """A stage made to do all its work again, once it is at work."""
    made, at_work = TARGETS[number]
    for folder in list(recipe.glob(made)):
        shutil.rmtree(folder)
    command = [
        sys.executable,
        "-m",
        "espnet_cot",
        "stage",
        ("check", *Recipe.stages)[number],
        f"--recipe_dir={recipe}",
        *FLAGS,
    ]
    stage = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
    while not any(recipe.glob(at_work)):
        assert stage.poll() is None
        time.sleep(0.005)
    return stage


def test_a_rerun_after_kill_9_ends_as_an_undisturbed_run_does(recipe):
    rng, seconds = random.Random(0), {}
    for number in TARGETS:
        stage, began = start(recipe, number), time.monotonic()
        assert stage.wait() == 0
        made = max(path.stat().st_mtime for path in recipe.glob(f"{TARGETS[number][0]}/**/stamp.json"))
        seconds[number] = time.monotonic() - began - (time.time() - made)
    undisturbed, unfinished = contents(recipe), 0
    for kill in range(KILLS):
        number = list(TARGETS)[kill % 3]
        stage = start(recipe, number)
        time.sleep(rng.uniform(0, 0.9 * seconds[number]))
        jobs = psutil.Process(stage.pid).children(recursive=True)
        # Its jobs are killed with it, or left to notice.
        os.killpg(stage.pid, signal.SIGKILL) if kill % 2 else stage.kill()
        stage.wait()
        unfinished += contents(recipe) != undisturbed
        assert run_stages(recipe, *FLAGS, first=number, last=9) == 0
        assert contents(recipe) == undisturbed
        until(lambda jobs=jobs: have_ended(jobs), 10)
    print(f"{unfinished} of {KILLS} kills left work unfinished")
    assert unfinished
