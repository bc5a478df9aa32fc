"""Several ranks under torchrun make the updates that one makes."""

import functools
import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.settings import LoraSettings, NoiseSettings
from espnet_cot.pipeline.launch.launcher import Launcher
from espnet_cot.training.batching import RankSlice
from tests.training.runs import train_each, train_joint

KINDS = {
    "shared_batches": {},
    "whole_batches_with_dropout": {"accumulate": 2, "noise": NoiseSettings(dropout=0.2)},
    "muon": {"optimizer": "muon", "accumulate": 3},
    "lora_with_checkpointing": {"lora": LoraSettings(rank=2), "checkpoint_activations": True},
}
PARALLEL = ("ddp", "fsdp")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """All in two launches, for each takes seconds to start."""
    root = tmp_path_factory.mktemp("ranks")

    def plan(*names, stop=False):
        return {
            root / f"{name}_{way}": ({"parallel": way, **KINDS.get(name, {})}, stop)
            for name in names
            for way in PARALLEL
        }

    alone = {root / name: (changes | {"checkpoint_activations": False}, False) for name, changes in KINDS.items()}
    train_each(alone | plan("one_then_two", stop=True))
    on_two = plan(*KINDS, "one_then_two") | plan("two_then_one", stop=True)
    Launcher(root).run_on_ranks(root / "exp/ranks", functools.partial(train_each, on_two), nodes=1, ranks=2)
    Launcher(root).run_on_ranks(root / "exp/nodes", functools.partial(train_each, plan("nodes")), nodes=2, ranks=1)
    assert {torch.load(root / f"two_then_one_{way}/checkpoint.pt")["progress"]["step"] for way in PARALLEL} == {3}
    train_each(plan("two_then_one"))
    return root


def assert_alike(folder, alone):
    torch.testing.assert_close(*(load_file(each / "kept.safetensors") for each in (folder, alone)), rtol=0, atol=2e-5)
    ours, theirs = (torch.load(each / "checkpoint.pt")["progress"] for each in (folder, alone))
    for curve in ("history", "train_history"):
        assert ours[curve] == [pytest.approx(point, abs=1e-4) for point in theirs[curve]]


def facts(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("rank*.json"))]


@pytest.mark.parametrize("way", PARALLEL)
@pytest.mark.parametrize("kind", KINDS)
def test_two_ranks_match_one(runs, kind, way):
    assert_alike(runs / f"{kind}_{way}", runs / kind)
    assert [each["held"] for each in facts(runs / f"{kind}_{way}")] == pytest.approx(
        [0.5 if way == "fsdp" else 1] * 2, abs=0.02
    )


@pytest.mark.parametrize("way", PARALLEL)
def test_two_nodes_match_one(runs, way):
    assert_alike(runs / f"nodes_{way}", runs / "shared_batches")
    assert [each["node"] for each in facts(runs / f"nodes_{way}")] == ["0", "1"]


@pytest.mark.parametrize("way", PARALLEL)
@pytest.mark.parametrize("change", ["one_then_two", "two_then_one"])
def test_a_checkpoint_resumes_on_another_number_of_ranks(runs, change, way):
    assert_alike(runs / f"{change}_{way}", runs / "shared_batches")
    assert len(facts(runs / f"{change}_{way}")) == (2 if change == "one_then_two" else 1)


@pytest.mark.parametrize("way", PARALLEL)
def test_two_ranks_match_one_for_the_joint_model(tmp_path, way):
    train_joint(tmp_path / "alone", way)
    on_two = functools.partial(train_joint, tmp_path / "two", way)
    Launcher(tmp_path).run_on_ranks(tmp_path / "exp/ranks", on_two, nodes=1, ranks=2)
    curves = [torch.load(tmp_path / name / "checkpoint.pt")["progress"]["history"] for name in ("two", "alone")]
    assert curves[0] == [pytest.approx(point, abs=1e-3) for point in curves[1]]


def test_a_checkpoint_holds_the_code_vectors_and_no_frozen_weight(runs):
    stored = torch.load(runs / "lora_with_checkpointing_fsdp/checkpoint.pt")["model"]
    assert "codes.maps" in stored and all("lora_" in name for name in stored if name.startswith("backbone"))


def test_a_rank_s_error_is_the_stage_s(tmp_path):
    with pytest.raises(UserError, match=r"job 1 failed: ValueError: invalid literal.*1\.log"):
        Launcher(tmp_path).run_on_ranks(tmp_path / "exp/ranks", functools.partial(int, "x"), nodes=1, ranks=2)


@given(st.integers(1, 12), st.integers(1, 12))
def test_every_rank_gets_as_many_turns_and_all_is_dealt_once(ranks, batches):
    dealt = [RankSlice(rank, ranks).deal(batches) for rank in range(ranks)]
    assert len({len(own) for own in dealt}) == 1
    examples = [
        (number, example)
        for own in dealt
        for number, share in own
        for example in range(20)[share.number :: share.parts]
    ]
    assert sorted(examples) == [(number, example) for number in range(batches) for example in range(20)]
