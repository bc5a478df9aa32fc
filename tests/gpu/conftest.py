"""Every path that takes a GPU, beside the CPU's result. Without a GPU they run on the CPU. Nothing is downloaded."""

import pytest
import torch

from espnet_cot.models.speechlm.settings import LossSettings, PhaseSettings
from espnet_cot.training.loop import train
from espnet_cot.units.settings import UnitSettings
from tests.pretrained import save_mimi
from tests.tiny_base import CHAIN, make_base, make_base_examples, save_chat_model, save_tiny_talker
from tests.tiny_model import HEADS, make_bundle, make_examples, make_task


@pytest.fixture(scope="session")
def device():
    """With TF32 off, a GPU's float32 is as exact as the CPU's."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="session")
def random_units(tmp_path_factory):
    return UnitSettings(model=save_mimi(tmp_path_factory.mktemp("mimi")), streams=32)


@pytest.fixture(scope="session")
def start(random_units, tmp_path_factory):
    """Makes a model with the head of that name, its examples, and its chain."""
    chat, talker = (tmp_path_factory.mktemp(name) for name in ("chat", "talker"))
    parts = save_chat_model(chat), save_tiny_talker(talker, random_units)

    def make(head):
        if head != "talker":
            return (bundle := make_bundle(head)), make_examples(4), bundle.description.chain
        bundle, examples = make_base(*parts), make_base_examples(4, ["B"])
        bundle.add_voice("B", examples.speech_of("B"))
        return bundle, examples, CHAIN

    return make


@pytest.fixture(scope="session", params=[*HEADS, "talker"])
def learnt(request, start, device, tmp_path_factory):
    """The folder of a model that has learnt its examples by heart on the device, and those examples."""
    bundle, examples, chain = start(request.param)
    steps, rate = (90, 1.5e-2) if request.param == "talker" else (300, 6e-3)
    changes = {"warmup_steps": 10, "eval_every": steps, "weight_decay": 0.0, "loss": LossSettings(streams=[1.0])}
    settings = PhaseSettings(max_steps=steps, learning_rate=rate, **changes)
    task, folder = make_task(bundle, settings, examples, examples, [chain]), tmp_path_factory.mktemp("model")
    train(bundle.model, task, settings, tmp_path_factory.mktemp("run"), device)
    bundle.save(folder, folder)
    return folder, examples
