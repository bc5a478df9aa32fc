import json
import shutil

import pytest

import espnet_cot
from espnet_cot.data.manifests import read_utterances
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.models.speechlm.sequences.text import load_text_tokenizer
from tests.invented import babble, put
from tests.tiny_recipe import run_stages


def holding(pack, text):
    return [path.name for path in pack.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_a_pack_has_its_card_conf_and_results_and_nothing_of_the_corpus(finished_run):
    recipe, pack = finished_run[0], finished_run[0] / "exp/cot/pack"
    assert {path.name for path in pack.iterdir()} == {
        *("README.md", "corpus.yaml", "conf.yaml", "results.json", "history.json", "inference.json"),
        *("model.json", "model.safetensors", "text", "stamp.json", "trained_on.npz", "recipe.json"),
    }
    assert "asr_wer" in (pack / "README.md").read_text() and "max_steps: 60" in (pack / "conf.yaml").read_text()
    private = [str(recipe.parents[1]), "call3", *(turn.text for turn in read_utterances(recipe / "data/corpus"))]
    assert not [name for text in private for name in holding(pack, text)]


def test_a_pack_takes_no_stray_file_from_the_model_folder(recipe):
    put(recipe / "exp/cot/model/callers.txt", "private")
    shutil.rmtree(recipe / "exp/cot/pack")
    assert run_stages(recipe, first=13) == 0
    assert (recipe / "exp/cot/pack/model.json").is_file() and not holding(recipe / "exp/cot/pack", "private")


def test_a_pack_s_conf_is_a_conf_file(recipe):
    assert (
        run_stages(
            recipe,
            "--train_config=exp/cot/pack/conf.yaml",
            "--inference_config=exp/cot/pack/conf.yaml",
            first=7,
            last=9,
        )
        == 0
    )
    assert len(list(recipe.glob("exp/cot/runs/*"))) == 1


def test_a_pack_takes_along_the_models_that_were_local_folders(recipe, tmp_path):
    local = tmp_path / "a private folder"
    shutil.copytree(fetch_model("kyutai/mimi"), local / "mimi")
    flags = (
        f"--set=units.model={local}/mimi",
        "--set=train.max_steps=1",
        "--set=decode.samples=1",
        "--set=pack.voice=true",
    )
    assert run_stages(recipe, *flags, first=5, last=8) == 0 == run_stages(recipe, *flags, first=13)
    pack = shutil.move(recipe / "exp/cot/pack", tmp_path / "elsewhere")
    shutil.rmtree(local)
    assert not holding(pack, "private folder")
    assert espnet_cot.load(pack).respond((babble(1), 8000)).audio.sample_rate == 24_000


def test_loading_runs_no_code_from_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    put(tmp_path / "own.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    put(
        tmp_path / "tokenizer_config.json",
        json.dumps({"auto_map": {"AutoTokenizer": ["own.Own", None]}, "tokenizer_class": "Own"}),
    )
    with pytest.raises(espnet_cot.UserError):
        load_text_tokenizer(tmp_path)
    assert not (tmp_path / "ran").exists()
