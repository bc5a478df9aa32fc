"""Each family's dev examples reach the board, and leave training as it would have been."""

import functools
import io

import numpy as np
import pytest
import soundfile
import torch

from espnet_cot.models.joint.settings import TrainSettings
from espnet_cot.models.joint.task import JointTask
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.network.lora import add_adapters
from espnet_cot.models.speechlm.sequences.datasets import IndexedExamples
from espnet_cot.models.speechlm.settings import LoraSettings, NoiseSettings, PhaseSettings
from espnet_cot.recipes.dialogue.jobs import dev_examples as dialogue
from espnet_cot.recipes.joint.jobs import dev_examples as joint
from espnet_cot.training.loop import train
from tests.tiny_base import CHAIN, make_base, make_base_examples
from tests.tiny_joint import random_examples, tiny_bundle
from tests.tiny_model import make_examples, make_task
from tests.training.test_monitor import USUAL, board


def dialogue_run(bundle, examples, chain, folder, **changes):
    settings = PhaseSettings(**USUAL | changes, noise=NoiseSettings(user_codes=0.2, dropout=0.2))
    if settings.lora:
        torch.manual_seed(0)
        add_adapters(bundle.model, settings.lora)
    dev = IndexedExamples(chain, examples, examples.of(chain), np.ones(1))
    decode = functools.partial(dialogue.decode_dev_examples, bundle, dev, folder)
    task = make_task(bundle, settings, examples, examples, [chain])
    return train(bundle.model, task, settings, folder, "cpu", decode_examples=decode), bundle.model.state_dict()


@pytest.fixture(params=["scratch", "base", "joint"])
def family(request, monkeypatch):
    """Trains a new model of one family in a folder, and gives its curves and weights."""
    monkeypatch.setattr(dialogue, "DECODING", dialogue.DECODING.model_copy(update={"max_speech_seconds": 0.3}))

    def scratch(folder, **changes):
        bundle, examples = Bundle.load(request.getfixturevalue("talker"), "cpu"), make_examples(3)
        examples.units = {name: np.tile(units, 3)[:, :8] for name, units in examples.units.items()}
        return dialogue_run(bundle, examples, bundle.description.chain, folder, **changes)

    def base(folder, **changes):
        bundle, lora = make_base(*request.getfixturevalue("tiny_parts")), LoraSettings(rank=2, dropout=0.2)
        return dialogue_run(bundle, make_base_examples(3), CHAIN, folder, lora=lora, **changes)

    def joint_model(folder, **changes):
        bundle, examples, settings = tiny_bundle(dropout=0.2), random_examples(6), TrainSettings(**USUAL | changes)
        task = JointTask(bundle, examples, examples, settings, None)
        decode = functools.partial(joint.decode_dev_examples, bundle, examples)
        return train(bundle.model, task, settings, folder, "cpu", decode_examples=decode), bundle.model.state_dict()

    return {"scratch": scratch, "base": base, "joint": joint_model}[request.param]


def test_dev_examples_are_logged_with_audio_and_change_no_loss_and_no_weight(family, tmp_path):
    (progress, weights), (plain_progress, plain_weights) = (
        family(tmp_path / "a"),
        family(tmp_path / "b", log_examples=0),
    )
    assert progress == plain_progress
    torch.testing.assert_close(weights, plain_weights, rtol=0, atol=0)
    events = board(tmp_path / "a")
    assert events.Tags()["audio"] == ["example1/audio", "example2/audio"] and not board(tmp_path / "b").Tags()["audio"]
    clips = events.Audio("example1/audio")
    assert [clip.step for clip in clips] == [2, 4]
    assert soundfile.read(io.BytesIO(clips[-1].encoded_audio_string))[0].std() > 0
    assert b"| transcript |" in events.Tensors("example2/text/text_summary")[-1].tensor_proto.string_val[0]
