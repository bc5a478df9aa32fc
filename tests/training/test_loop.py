import resource
import shutil

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.settings import NoiseSettings, PhaseSettings
from espnet_cot.training.batching import RankSlice
from espnet_cot.training.checkpoints import CHECKPOINT, KEPT, load_kept_weights
from espnet_cot.training.loop import train
from espnet_cot.training.optimizers import Muon
from espnet_cot.training.tally import Tally
from tests.tiny_model import make_bundle, make_examples, make_task

NOISE = NoiseSettings(user_codes=0.2, reply_frames=0.2, dropout=0.2)


def run(folder, spoil=None, device="cpu", examples=6, **changes):
    """`spoil` is applied to the tallies of the ninth training batch."""
    settings = PhaseSettings(
        **{"max_steps": 14, "batch_rows": 90, "eval_every": 5, "save_every": 3, "warmup_steps": 2}
        | {"precision": "float32"}
        | changes
    )
    bundle = make_bundle()
    task = make_task(bundle, settings, make_examples(examples), make_examples(3, seed=1))
    losses, batches = task.losses, []

    def counted(model, batch):
        batches.extend([batch] * model.training)
        return spoil(losses(model, batch)) if spoil and model.training and len(batches) == 9 else losses(model, batch)

    task.losses = counted
    progress = train(bundle.model, task, settings, folder, device)
    load_kept_weights(folder, bundle.model)
    return bundle.model.state_dict(), progress, len(batches)


def interrupt(tallies):
    raise KeyboardInterrupt


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_resumed_equals_uninterrupted(tmp_path, optimizer):
    options = {"optimizer": optimizer, "noise": NOISE, "keep": "last"}
    weights, progress, _ = run(tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", interrupt, **options)
    resumed_weights, resumed_progress, batches = run(tmp_path / "broken", **options)
    assert (resumed_progress, batches) == (progress, 14 - 6)
    assert progress.epoch > 1
    torch.testing.assert_close(resumed_weights, weights, rtol=0, atol=0)


def test_accumulating_equals_one_large_batch(tmp_path):
    # Two exchanges of unequal length have one possible voice prompt each, so both runs see the same rows.
    small, _, batches = run(tmp_path / "small", examples=2, batch_rows=1, accumulate=2, max_steps=3, keep="last")
    large, _, _ = run(tmp_path / "large", examples=2, batch_rows=1000, max_steps=3, keep="last")
    assert batches == 6
    torch.testing.assert_close(small, large, rtol=0, atol=1e-4)


@pytest.mark.skipif(not shutil.which("g++"), reason="no C++ compiler")
@pytest.mark.parametrize("checkpointed", [False, True])
def test_compiled_blocks_train_as_plain_ones_do(tmp_path, checkpointed):
    torch.compiler.reset()
    options = {"keep": "last", "checkpoint_activations": checkpointed}
    plain, _, _ = run(tmp_path / "plain", **options)
    with torch.compiler.config.patch(fail_on_recompile_limit_hit=True):  # as it would be, by a graph for each length
        compiled, _, _ = run(tmp_path / "compiled", compile=True, **options)
    torch.testing.assert_close(compiled, plain, rtol=0, atol=1e-3)
    assert any(not torch.equal(compiled[name], plain[name]) for name in plain)


def test_the_weights_with_the_best_dev_loss_are_kept(tmp_path):
    options = {"learning_rate": 0.02, "decay_share": 0.0}
    kept, progress, _ = run(tmp_path / "long", max_steps=40, **options)
    assert progress.kept_step == min(progress.history[1:], key=lambda figures: figures["loss"])["step"] < 40
    at_that_step, _, _ = run(tmp_path / "short", max_steps=progress.kept_step, keep="last", **options)
    torch.testing.assert_close(kept, at_that_step)


def test_tensorboard_gets_loss_and_accuracy_per_link(tmp_path):
    run(tmp_path)
    tags = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()["scalars"]
    assert {
        f"{link}/{what}/{data}"
        for link in ("asr", "reply", "tts")
        for what in ("loss", "accuracy")
        for data in ("train", "dev")
    } <= set(tags)


@pytest.mark.parametrize("file", [CHECKPOINT, KEPT])
def test_a_file_that_is_cut_short_is_named(tmp_path, file):
    run(tmp_path, max_steps=1)
    whole = (tmp_path / file).read_bytes()
    for size in (0, 1, 9999, len(whole) - 99):
        (tmp_path / file).write_bytes(whole[:size])
        with pytest.raises(UserError, match=f"{file}: is cut short or damaged"):
            run(tmp_path, max_steps=1)


def test_a_loss_that_is_not_finite_stops_before_it_reaches_a_checkpoint(tmp_path):
    with pytest.raises(UserError, match="step 9: the gradient is not finite"):
        run(tmp_path, lambda tallies: {name: Tally(t.loss * torch.nan, *t[1:]) for name, t in tallies.items()})
    assert torch.load(tmp_path / CHECKPOINT)["progress"]["step"] == 6


def test_weights_that_overflow_reach_no_checkpoint(tmp_path):
    with pytest.raises(UserError, match="step 1: a weight is not finite"):
        run(tmp_path, learning_rate=1e30, weight_decay=1e30, save_every=1)
    assert not (tmp_path / CHECKPOINT).exists()


@pytest.mark.parametrize("file", [CHECKPOINT, KEPT])
def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, file):
    weights, _, _ = run(tmp_path / "whole", keep="last")
    limits, size = resource.getrlimit(resource.RLIMIT_FSIZE), (tmp_path / "whole" / file).stat().st_size

    def fill_the_disk(tallies):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1000, limits[1]))
        return tallies

    try:
        with pytest.raises(UserError, match=f"{file}: cannot be written, most often for a full disk"):
            run(tmp_path / "full", fill_the_disk, keep="last", save_every=3 if file == CHECKPOINT else 6)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list((tmp_path / "full").glob(".draft*"))
    resumed, _, batches = run(tmp_path / "full", keep="last")
    assert batches == 14 - 6
    torch.testing.assert_close(resumed, weights, rtol=0, atol=0)


@pytest.mark.parametrize(("checkpointing", "passes"), [(False, 1), (True, 2)])
def test_activation_checkpointing_computes_each_layer_again(checkpointing, passes):
    bundle, examples, calls = make_bundle(), make_examples(2), []
    task = make_task(bundle, PhaseSettings(checkpoint_activations=checkpointing), examples, examples)
    task.blocks[0].self_attn.register_forward_hook(lambda *_: calls.append(1))
    task.losses(bundle.model.train(), next(task.dev_batches(RankSlice())))["tts"].loss.backward()
    assert len(calls) == passes


def test_muon_agrees_with_torch_s():
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(24, 16, requires_grad=True) for _ in range(2))
    optimizers = [
        Muon([{"params": [ours], "lr": 0.1, "weight_decay": 0.5}]),
        torch.optim.Muon([theirs], 0.1, 0.5, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(24, 16)
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()


def test_bfloat16_trains_as_float32_does(tmp_path):
    (_, exact, _), (_, mixed, _) = (run(tmp_path / name, precision=name) for name in ("float32", "bfloat16"))
    assert mixed.history != exact.history
    assert mixed.history[-1]["loss"] == pytest.approx(exact.history[-1]["loss"], rel=0.02)
