from dataclasses import replace

import numpy as np
import pytest
import torch

from espnet_cot.models.joint.conformer import Convolution, Dropout
from espnet_cot.models.joint.datasets import Example
from espnet_cot.models.joint.settings import TASKS, TrainSettings
from espnet_cot.models.joint.task import JointTask
from espnet_cot.training.batching import RankSlice
from tests.tiny_joint import random_examples, tiny_bundle


def task_of(bundle, examples=None, aligner=None, **settings):
    examples = examples or random_examples()
    return JointTask(bundle, examples, examples, TrainSettings(batch_rows=10_000, **settings), aligner)


def whole_epoch(task, share=None):
    return task.train_batch(np.concatenate(task.schedule.epoch(0)), np.random.default_rng(0), share or RankSlice())


@pytest.mark.parametrize("shape", [{"stack": 1}, {"stack": 3, "fusion": "concatenate"}, {"stack": 4}])
def test_a_batch_s_losses_are_the_sum_of_its_examples_own(shape):
    task = task_of(bundle := tiny_bundle(**shape))
    batch = whole_epoch(task)
    together = task.losses(bundle.model, batch)
    assert {name for name, tally in together.items() if tally.loss > 0} == {*TASKS, "duration"}
    assert sum(tally.weight for tally in together.values()) == pytest.approx(batch.weight)
    alone = [task.losses(bundle.model, whole_epoch(task, RankSlice(n, 30))) for n in range(30)]  # some are empty
    for name, tally in together.items():
        assert sum(each[name].loss for each in alone).item() == pytest.approx(tally.loss.item(), rel=1e-4)


def test_every_weight_learns():
    task = task_of(bundle := tiny_bundle(fusion="concatenate"))
    sum(tally.loss for tally in task.losses(bundle.model, whole_epoch(task)).values()).backward()
    assert [name for name, weight in bundle.model.named_parameters() if not weight.grad.any()] == []


@pytest.mark.parametrize(
    ("tasks", "speech", "text", "voice"),
    [
        (["stt"], "whole", None, False),
        (["tts"], None, "whole", True),
        (["stt", "t2t"], None, "masked", False),
        (["stt", "s2s"], "masked", None, False),
        (["stt", "st2t"], "whole", "masked", False),
        (["stt", "st2s"], "masked", "whole", True),
    ],
)
def test_each_task_shows_the_network_what_the_method_says(tasks, speech, text, voice):
    bundle, shown = tiny_bundle(), []
    task = task_of(bundle, aligner=None if "stt" in tasks else tiny_bundle(), tasks=tasks)
    bundle.model.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0]))
    task.losses(bundle.model, next(task.dev_batches(RankSlice())))
    rows = shown[-1]
    mels, texts = [row.mel for row in rows if row.mel is not None], [row.text for row in rows if row.text is not None]
    assert (mels and ("masked" if any((mel == 0).any() for mel in mels) else "whole")) == (speech or [])
    assert (texts and ("masked" if any(bundle.alphabet.mask in t.symbols for t in texts) else "whole")) == (text or [])
    assert {row.voice is not None for row in rows} == {voice}
    assert all(row.text.counts.sum() == row.frames for row in rows if row.text is not None)


def test_unpaired_data_serves_its_own_task_and_takes_nothing_from_a_step_s_paired_speech():
    examples = random_examples(60)
    unpaired = replace(
        examples, speech=[Example("u0", frames=examples.paired[0].frames)], text=[Example("", text="dd")]
    )
    bundle, batches = tiny_bundle(), []
    for tasks in (["stt"], ["stt", "t2t", "s2s"]):
        settings = TrainSettings(batch_rows=300, tasks=tasks, shares={"t2t": 1.0, "s2s": 1.0})
        batches.append(len((task := JointTask(bundle, unpaired, examples, settings, None)).schedule.epoch(0)))
    assert batches[1] == pytest.approx(batches[0], abs=1)
    items = whole_epoch(task).items
    assert [bundle.alphabet.decode(item.symbols) for item in items if item.tasks == ["t2t"]] == ["dd"] * 60
    assert [len(item.symbols) for item in items if item.tasks == ["s2s"]] == [0] * 60


def test_a_voice_prompt_is_another_utterance_of_the_speaker():
    examples, rng = random_examples(4), np.random.default_rng(0)
    lenders = [{examples.prompt_source(each, rng) for _ in range(9)} for each in examples.paired]
    assert lenders == [{examples.paired[3]}, {None}, {None}, {examples.paired[0]}]


def test_a_quicker_tempo_never_leaves_a_text_too_few_frames():
    examples = random_examples(6)
    tight = replace(examples, paired=[replace(each, frames=20, text="aab bcd a") for each in examples.paired])
    task = task_of(bundle := tiny_bundle(), tight, augment={"tempo": 0.4})
    assert all(tally.loss.isfinite() for tally in task.losses(bundle.model, whole_epoch(task)).values())


def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.25)(torch.ones(20_001, 8))
    assert (dropped == 0).float().mean(dim=0) == pytest.approx([0.25] * 8, abs=0.015)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


def test_the_depthwise_convolution_stays_in_float32_on_a_cpu():
    module, seen = Convolution(8, 15), []
    module.depthwise.register_forward_hook(lambda _, __, output: seen.append(output.dtype))
    with torch.autocast("cpu", torch.bfloat16):
        module(torch.randn(1, 5, 8), torch.ones(1, 5, 1, dtype=torch.bool))
    assert seen == [torch.float32]
