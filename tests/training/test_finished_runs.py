"""A run that has given its model keeps no optimizer state, and is still found finished."""

import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.training.loop import train
from tests.tiny_model import make_bundle, make_examples, make_task
from tests.tiny_recipe import redone_by, run_stages

STORED = Path(__file__).parents[1] / "stored/v1/finished_run"


def test_going_back_to_a_finished_run_trains_nothing_and_gives_the_same_model(recipe, capsys):
    [run], weights = recipe.glob("exp/cot/runs/*"), recipe / "exp/cot/model/model.safetensors"
    assert not list(recipe.rglob("checkpoint.pt"))
    first, history = weights.read_bytes(), weights.with_name("history.json").read_bytes()
    assert not redone_by(recipe, "--set=train.keep_optimizer=true", "--set=train.log_examples=0", first=8, last=8)
    assert run_stages(recipe, "--set=train.max_steps=1", first=8, last=8) == 0
    assert "Step 0" in capsys.readouterr().err and weights.read_bytes() != first
    assert run_stages(recipe, first=8, last=8) == 0
    assert "dev loss" not in capsys.readouterr().err
    assert (weights.read_bytes(), weights.with_name("history.json").read_bytes()) == (first, history)
    assert (run / "finished.json").is_file() and not list(recipe.glob("exp/cot/earlier_model*"))


def test_a_recipe_logs_dev_examples_and_keeps_the_optimizer_when_asked(recipe):
    assert run_stages(recipe, "--set=train={max_steps: 1, keep_optimizer: true, log_examples: 1}", first=8, last=8) == 0
    [checkpoint] = recipe.glob("exp/cot/runs/*/checkpoint.pt")
    assert EventAccumulator(str(checkpoint.with_name("tensorboard"))).Reload().Audio("example1/audio")


def test_a_stored_finished_run_is_found_finished_and_cannot_go_on(tmp_path):
    folder, bundle, examples = Path(shutil.copytree(STORED, tmp_path / "run")), make_bundle(), make_examples(2)

    def run(steps):
        settings = PhaseSettings(max_steps=steps)
        return train(bundle.model, make_task(bundle, settings, examples, examples), settings, folder, "cpu")

    assert [figures["step"] for figures in run(2).history] == [0, 2]
    with pytest.raises(UserError, match="finished at step 2 and kept no optimizer state"):
        run(3)
