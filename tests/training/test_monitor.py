"""What a run logs, and where."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.training.boards import DevExample
from espnet_cot.training.loop import train
from espnet_cot.training.monitor import evenly_chosen
from tests.tiny_model import make_bundle, make_examples, make_task

USUAL = {"max_steps": 4, "batch_rows": 90, "eval_every": 2, "log_every": 1, "warmup_steps": 2, "precision": "float32"}


def run(folder, decode_examples=None, **changes):
    settings, bundle, examples = PhaseSettings(**USUAL | changes), make_bundle(), make_examples(4)
    task = make_task(bundle, settings, examples, examples)
    return train(bundle.model, task, settings, folder, "cpu", decode_examples=decode_examples)


def board(folder):
    return EventAccumulator(str(folder / "tensorboard"), {"audio": 0, "scalars": 0, "tensors": 0}).Reload()


def values(events, tag):
    return [event.value for event in events.Scalars(tag)]


def test_the_rate_the_gradient_norm_throughput_and_memory_are_logged(tmp_path, monkeypatch):
    norms, clip = [], torch.nn.utils.clip_grad_norm_
    monkeypatch.setattr("torch.nn.utils.clip_grad_norm_", lambda *each: norms.append(clip(*each)) or norms[-1])
    run(tmp_path, learning_rate=0.01, log_every=1, batch_rows=1000)
    events = board(tmp_path)
    assert values(events, "optimizer/learning_rate") == pytest.approx([0.005, 0.01, 0.01, 0.005])
    assert values(events, "optimizer/gradient_norm") == pytest.approx(list(map(float, norms)))
    steps, examples, rows = (values(events, f"throughput/{what}_per_second") for what in ("steps", "examples", "rows"))
    assert np.divide(examples, steps) == pytest.approx([4] * 4) and rows[0] > 10 * examples[0]
    assert 0.1 < values(events, "memory/peak_process_gib")[-1] < 100


def test_examples_that_cannot_be_decoded_do_not_end_the_run(tmp_path):
    decode = MagicMock(side_effect=torch.OutOfMemoryError("no room"))
    assert run(tmp_path, decode).step == 4
    assert decode.call_count == 1


def test_weights_and_biases_gets_the_same_and_a_resumed_run_keeps_its_id(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", wandb := MagicMock())
    example = DevExample({"reply": ("yes", "no")}, np.zeros(8, np.float32), 8000)
    for folder, steps in (("a", 2), ("a", 4), ("a", 4), ("b", 2)):
        run(tmp_path / folder, lambda count: [example] * count, log_to="wandb", max_steps=steps)
    first, resumed, other = (call.kwargs["id"] for call in wandb.init.call_args_list)  # none for the finished run
    assert first == resumed != other
    logged = {name for call in wandb.init().log.call_args_list for name in call.args[0]}
    assert {"step", "tts/loss/dev", "optimizer/gradient_norm", "example2/text", "example2/audio"} <= logged
    assert wandb.Table.call_args.kwargs["data"] == [["reply", "yes", "no"]]
    assert wandb.init().finish.call_count == 3 and not (tmp_path / "a/tensorboard").exists()


def test_a_missing_wandb_is_named_before_the_first_step(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(UserError, match=r"extra, \[wandb\]"):
        run(tmp_path, log_to="wandb")


@given(st.integers(1, 50), st.integers(1, 50))
def test_as_many_distinct_examples_are_chosen_as_there_can_be(size, count):
    chosen = evenly_chosen(range(size), count)
    assert len(chosen) == len({*chosen}) == min(size, count)
