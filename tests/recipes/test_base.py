import json
import shutil
from pathlib import Path

import pytest
import torch

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common.flags import CONFIGS, Flags
from espnet_cot.recipes.dialogue.recipe import Recipe
from tests.invented import WORDS, babble, write_call
from tests.tiny_recipe import configure, redone_by, results, run_stages

TRAIN = """
model:
  init: base
  base: {chat: CHAT, talker: TALKER, recogniser: openai/whisper-tiny}
  learn_voices: [B]
train:
  max_steps: 12
  eval_every: 6
  warmup_steps: 1
  batch_rows: 600
  learning_rate: 1e-2
  rehearsal: {requests: requests.txt}
"""


@pytest.fixture(scope="module")
def finished(tiny_parts, tmp_path_factory):
    root = tmp_path_factory.mktemp("base")
    for number in range(4):
        write_call(root / "calls", f"call{number}", seed=number)
    folder = root / "recipe"
    assert main(["init", "calls/cot1", str(folder)]) == 0
    configure(folder, root / "calls")
    (folder / "conf/train.yaml").write_text(TRAIN.replace("CHAT", tiny_parts[0]).replace("TALKER", tiny_parts[1]))
    (folder / "requests.txt").write_text("\n".join(f"{one} {other}" for one in WORDS for other in WORDS[:3]))
    assert run_stages(folder) == 0
    return folder


@pytest.fixture
def recipe(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "recipe"))


def test_the_tables_show_the_model_before_and_after(finished):
    assert {system for system, metric in results(finished) if metric == "speech_wer"} == {"cot", "base", "codec"}
    drafts = {each["draft"] for each in read_records(finished / "dump/drafts/test")}
    written = [each["texts"]["transcript"] for each in read_records(finished / "exp/base/decode/test")]
    assert len(written) == 3
    assert all(any(draft.startswith(text["raw"]) for draft in drafts) for text in written)
    history = json.loads((finished / "exp/cot/model/history.json").read_text())["dev"]
    assert history[-1]["reply/loss"] < history[0]["reply/loss"] and "tts/loss" in history[0]


def test_stage_3_lists_the_roles(finished):
    roles = json.loads((finished / "data/report/report.json").read_text())["roles"]
    assert roles == {"A": {"utterances": 8, "replies": 4}, "B": {"utterances": 8, "replies": 8}}


def test_a_pack_answers_with_its_new_voice_and_names_no_folder_of_this_machine(finished, tiny_parts):
    pack = finished / "exp/cot/pack"
    assert not any(Path(tiny_parts[0]).parent.name in path.read_text() for path in pack.glob("*.*[nld]"))
    model = espnet_cot.load(pack, settings=["decode.max_text_pieces=20"])
    assert model.voices == ["B", "low", "high"]
    conversation = model.conversation("high")
    response = conversation.respond((babble(1), 8000))
    assert [said.text for said in conversation.history] == [response.transcript, response.reply]
    assert len(model.speak("It costs $5.", (babble(1), 8000)).samples)


def test_training_that_only_does_harm_leaves_the_base_as_it_was(recipe):
    harm = ["--set=train.learning_rate=30", "--set=train.max_steps=2", "--set=train.clip=1e6"]
    assert redone_by(recipe, *harm, first=4, last=8) == {"exp/cot/model"}
    trained, base = (Bundle.load(recipe / name, "cpu").model for name in ("exp/cot/model", "dump/base"))
    assert all(torch.equal(weight, trained.get_parameter(name)) for name, weight in base.named_parameters())


def test_other_parts_are_never_used_with_work_that_was_made_for_these(recipe, capsys):
    assert run_stages(recipe, "--set=model.base.instruction=green", first=8) == 1
    assert "this run has green; run from stage 4" in capsys.readouterr().err
    assert run_stages(recipe, "--set=model.base.recogniser=openai/whisper-base", first=4, last=4) == 0
    assert run_stages(recipe, "--set=model.base.recogniser=openai/whisper-base", first=6) == 1
    assert "dump/drafts/train is out of date" in capsys.readouterr().err


def test_a_chain_over_single_turns_leaves_the_other_systems_finished(recipe):
    flags = "--set=systems.mixed={chain: cot, train: {mix: {asr: 1}, max_steps: 1}}", "--systems=mixed"
    assert {"dump/drafts/train.replies", "exp/mixed/model"} <= redone_by(recipe, *flags, last=8)
    assert not redone_by(recipe, last=9)


def test_a_model_from_the_base_brings_its_own_parts(finished):
    def settings(*overrides):
        return Recipe(Flags(finished, list(CONFIGS.values()), [*overrides], ["cot"], [])).settings

    init = f"model.init={finished}/exp/cot/pack"
    assert settings(init).model.base is None
    with pytest.raises(espnet_cot.UserError, match="has its own"):
        settings("model.base.recogniser=openai/whisper-small", init)


def test_a_voice_that_the_corpus_lacks_is_refused_with_those_that_it_has(recipe, capsys):
    assert run_stages(recipe, "--set=model.learn_voices=[agent]", first=6, last=8) == 1
    assert "no training reply has the speaker or role agent; there are A, B" in capsys.readouterr().err


@pytest.mark.parametrize("other", ["model.scratch.layers=2", "model.backbone=some/model", "model.init=null"])
def test_naming_another_start_leaves_the_base(finished, other):
    recipe = Recipe(Flags(finished, list(CONFIGS.values()), [other], ["cot"], []))
    assert not recipe.is_from_base and not recipe.settings.model.init and [*recipe.systems] == ["cot"]
