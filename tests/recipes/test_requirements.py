import re
import subprocess
import sys
from unittest.mock import Mock

import huggingface_hub
import pytest

from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.recipes.common import requirements
from espnet_cot.recipes.common.flags import CONFIGS, Flags
from espnet_cot.recipes.common.requirements import require_all
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.joint.recipe import JointRecipe
from tests.hub import empty_hub
from tests.invented import put

PAPER = ["conf/corpus.yaml", "conf/train_opuslm.yaml", "conf/decode_opuslm.yaml"]
TOKENIZERS = {"units.model", "units.ssl.model", "[espnet]"}


def recipe_of(*overrides, name="swbd/cot1", configs=PAPER, systems=("cot",)):
    flags = Flags(BUNDLED / "egs" / name, list(configs), list(overrides), list(systems), [])
    return (JointRecipe if "joint" in name else Recipe)(flags)


def lacking(recipe, first=1, last=13):
    """The settings whose models are missing, and the extras."""
    try:
        require_all(recipe.needs(), first, last)
    except UserError as error:
        return {*re.findall(r"\(\d+\) (\S+) is ", str(error)), *re.findall(r"\[\w+\]", str(error))}
    return set()


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no model, no extra and no network."""
    monkeypatch.setattr(requirements, "find_spec", lambda _: None)
    return empty_hub(tmp_path / "hub", monkeypatch)


def test_all_that_the_paper_s_recipe_lacks_is_named_at_once_but_for_optional_scores(bare):
    assert lacking(recipe_of("score.utmos=tarepan/SpeechMOS", systems=["cot", "cascade"])) == TOKENIZERS | {
        *("turns.restore_with", "units.ssl.centroids", "model.opuslm", "select.model", "score.judge"),
        *("cascade.asr", "cascade.llm", "cascade.voice", "[mini]", "[utmos]"),
    }


@pytest.mark.parametrize(
    ("stages", "overrides", "system", "lacked"),
    [
        ((1, 2), [], "cot", set()),
        ((6, 8), [], "cot", set()),
        ((10, 10), [], "cot", TOKENIZERS | {"select.model"}),
        ((10, 10), ["decode.samples=1"], "cot", TOKENIZERS),
        ((10, 10), [], "asr_before", TOKENIZERS),
        ((10, 10), [], "judge_selects", TOKENIZERS | {"score.judge"}),
        ((9, 9), [], "cascade_true_transcript", TOKENIZERS | {"cascade.llm", "cascade.voice", "[mini]"}),
        ((11, 13), ["score={judge: large, judge_library: openai-whisper}"], "cot", {"[whisper]"}),
        ((7, 7), ["model={opuslm: null, backbone: a/b}"], "cot", TOKENIZERS | {"model.backbone"}),
        ((8, 8), ["model={opuslm: null, init: ./gone}"], "cot", {"model.init"}),
    ],
)
def test_only_what_these_stages_and_systems_use_is_asked_for(bare, stages, overrides, system, lacked):
    assert lacking(recipe_of(*overrides, systems=[system]), *stages) == lacked


def test_the_base_model_s_parts_and_a_joint_recipe_s_models_are_asked_for(bare):
    base = recipe_of("model.init=base", name="mini/cot1", configs=CONFIGS.values())
    assert lacking(base, 1, 8) == {"[mini]", "units.model", "model.base.chat", "model.base.recogniser"}
    for system, chooses in {"refined": {"score.dev_judge"}, "plain_joint": set()}.items():
        joint = recipe_of("vocoder.model=a/b", name="an4/joint1", configs=CONFIGS.values(), systems=[system])
        assert lacking(joint) == {"vocoder.model", "score.judge", *chooses}


def test_the_hub_is_asked_once_and_only_for_what_is_neither_here_nor_cached(tmp_path, monkeypatch):
    repository = empty_hub(tmp_path / "hub", monkeypatch, offline=False)
    monkeypatch.setattr(requirements, "find_spec", bool)
    monkeypatch.setattr(huggingface_hub, "model_info", of_model := Mock())
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", of_file := Mock(side_effect=OSError("404")))
    repository("espnet/OpusLM_1.7B_Anneal"), put(repository("espnet/xeus") / "model/km_opus_lm.mdl", "")
    paths = f"units.model={tmp_path}", f"turns.restore_with={tmp_path}/gone", "select.model=exp/joint/model"
    recipe = recipe_of(*paths, systems=["cot", "judge_selects"])
    assert lacking(recipe) == {"turns.restore_with", "select.model", "units.ssl.model"}
    assert [call.args for call in of_model.mock_calls] == [("openai/whisper-large-v3",)]
    assert [call.args[0].rpartition("/")[2] for call in of_file.mock_calls] == ["xeus_checkpoint_new.pth"]


def test_asking_imports_neither_torch_nor_transformers(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1"), monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    script = f"""
import atexit, pathlib, sys
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.requirements import require_all
from espnet_cot.recipes.dialogue.recipe import Recipe
atexit.register(lambda: print([name for name in ("torch", "transformers") if name in sys.modules]))
require_all(Recipe(Flags(pathlib.Path(), {PAPER}, ["score.utmos=a/b"], ["all"], [])).needs(), 1, 13)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=BUNDLED / "egs/swbd/cot1", capture_output=True, text=True)
    assert ran.stdout == "[]\n" and "cache, and HF_HUB_OFFLINE is set" in ran.stderr
