import pytest
import torch
from torch.distributed.tensor import DTensor

from espnet_cot.models.joint.settings import TrainSettings
from espnet_cot.models.joint.task import JointTask
from espnet_cot.models.speechlm.network.attention import Packed
from espnet_cot.models.speechlm.network.lora import add_adapters
from espnet_cot.models.speechlm.settings import LoraSettings, PhaseSettings
from espnet_cot.pipeline.launch.ranks import free_port
from espnet_cot.training.checkpoints import load_kept_weights
from espnet_cot.training.loop import train
from espnet_cot.training.ranks import process_group
from tests.tiny_joint import random_examples, tiny_bundle
from tests.tiny_model import make_task

USUAL = {"max_steps": 6, "eval_every": 3, "warmup_steps": 2, "learning_rate": 3e-3, "precision": "float32"}
WAYS = {
    "adamw": {},
    "muon": {"optimizer": "muon"},
    "lora": {"lora": LoraSettings(rank=2), "checkpoint_activations": True},
}


def run(start, head, folder, device, **changes):
    """The model and its dev losses."""
    (bundle, examples, chain), settings = start(head), PhaseSettings(**USUAL | changes)
    torch.manual_seed(0)
    if settings.lora:
        add_adapters(bundle.model, settings.lora)
    if head == "talker":  # dropout is drawn otherwise on a GPU
        bundle.model.train = lambda mode=True: torch.nn.Module.train(bundle.model, False)
    with process_group(device) as ranks:
        task = make_task(bundle, settings, examples, examples, [chain])
        history = train(bundle.model, task, settings, folder, device, ranks).history
    return bundle.model, [figures["loss"] for figures in history]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("head", ["depth_mean", "table", "talker"])
def test_bfloat16_on_the_device_trains_as_float32_does_on_the_cpu(start, device, tmp_path, head, way):
    _, exact = run(start, head, tmp_path / "exact", "cpu", **WAYS[way])
    model, mixed = run(start, head, tmp_path / "mixed", device, precision="bfloat16", **WAYS[way])
    assert model.device.type == device and mixed != exact and exact[-1] < exact[0]
    assert mixed == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(("parallel", "way"), [("ddp", "adamw"), *(("fsdp", way) for way in WAYS)])
@pytest.mark.parametrize("head", ["depth_mean", "talker"])
def test_a_group_of_one_rank_trains_and_resumes_as_a_lone_process_does(
    start, device, tmp_path, monkeypatch, head, parallel, way
):
    lone_model, alone = run(start, head, tmp_path / "alone", device, decay_share=0.0, **WAYS[way])
    for name, value in {"LOCAL_RANK": 0, "RANK": 0, "WORLD_SIZE": 1, "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    for steps in (3, 6):
        monkeypatch.setenv("MASTER_PORT", str(free_port()))
        changes = {"max_steps": steps, "decay_share": 0.0, "parallel": parallel, **WAYS[way]}
        model, grouped = run(start, head, tmp_path / "group", device, **changes)
    assert all(isinstance(weight, DTensor) == (parallel == "fsdp") for weight in model.parameters())
    assert grouped == pytest.approx(alone, rel=1e-3)
    load_kept_weights(tmp_path / "group", lone_model)


def test_compiled_layers_train_as_plain_ones_do(start, device, tmp_path):
    if device == "cpu":
        pytest.skip("tests/training compiles for a CPU")
    plain, compiled = (run(start, "depth_mean", tmp_path / str(on), device, compile=on)[1] for on in (False, True))
    assert compiled == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize("window", [None, 4])
def test_fused_attention_keeps_packed_examples_apart(device, window):
    torch.manual_seed(0)
    tensors, lengths = [torch.randn(1, heads, 90, 64, requires_grad=True) for heads in (4, 2, 2)], [7, 80, 3]
    fused = Packed(lengths, torch.device(device))(0, *(t.to(device, torch.bfloat16) for t in tensors), 0.125, window)
    exact = Packed(lengths, torch.device("cpu"))(0, *tensors, 0.125, window)
    ours, theirs = ((out, *torch.autograd.grad(out.square().sum(), tensors)) for out in (fused.float().cpu(), exact))
    torch.testing.assert_close(ours, theirs, atol=0.15, rtol=0.05)


def test_the_joint_model_trains_in_bfloat16_as_in_float32_on_the_cpu(device, tmp_path):
    def last_loss(device, precision):
        bundle, examples = tiny_bundle(stack=1), random_examples()
        settings = TrainSettings(max_steps=4, warmup_steps=0, batch_rows=300, precision=precision)
        task = JointTask(bundle, examples, examples, settings, None)
        return train(bundle.model, task, settings, tmp_path / precision, device).history[-1]["loss"]

    assert last_loss(device, "bfloat16") == pytest.approx(last_loss("cpu", "float32"), rel=0.03)
