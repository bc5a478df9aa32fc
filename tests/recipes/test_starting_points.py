"""Other tokenizers, corpora and models to start from, through the stages."""

import json
import shutil

import joblib
import numpy as np
import pytest
import soundfile
import transformers
from safetensors.torch import load_file
from sklearn.cluster import MiniBatchKMeans

import espnet_cot
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.pipeline.stamps import shards_in
from espnet_cot.units.store import UnitStore
from tests.invented import babble, put
from tests.opuslm import save_opuslm
from tests.pretrained import save_codec, save_espnet, save_wav2vec2
from tests.tiny_recipe import redone_by, results, run_stages

SHORT = "--set=train.max_steps=4", "--set=decode.samples=1"


def dev_losses(recipe, tag):
    return json.loads((recipe / f"exp/{tag}/model/history.json").read_text())["dev"]


def test_opuslm_is_imported_adapted_with_lora_and_packed_as_a_plain_model(recipe, tmp_path):
    save_opuslm(tmp_path / "opuslm", old=True, ssl_units=20, codes=16)
    save_wav2vec2(tmp_path / "ssl", transformers.HubertModel), save_codec(tmp_path / "codec", "dac")
    joblib.dump(
        MiniBatchKMeans(20, random_state=0).fit(np.random.default_rng(0).normal(size=(99, 16))), tmp_path / "km.mdl"
    )
    ssl = f"{{model: '{tmp_path}/ssl', layer: 1, clusters: 20, centroids: '{tmp_path}/km.mdl'}}"
    flags = [f"--set=units={{kind: dac, model: '{tmp_path}/codec', streams: 8, ssl: {ssl}}}", *SHORT]
    flags += [f"--set=model.opuslm={tmp_path}/opuslm", "--set=train.lora.rank=2", "--systems=cot asr_before"]
    assert "exp/pretrain/model" not in redone_by(recipe, *flags, first=4)
    assert not redone_by(recipe, *flags, first=4)
    assert dev_losses(recipe, "cot")[-1]["loss"] < dev_losses(recipe, "cot")[0]["loss"]
    assert {("asr_before", "asr_wer"), ("cot", "speech_wer")} <= results(recipe).keys()

    pack = shutil.move(recipe / "exp/cot/pack", tmp_path / "pack")
    before, after = (load_file(folder / "model.safetensors") for folder in (recipe / "dump/opuslm", pack))
    assert before.keys() == after.keys()
    changed = {name for name in before if not before[name].equal(after[name])}
    assert {name for name in before if "_proj" in name or not name.startswith("backbone")} == changed
    assert (
        np.linalg.matrix_rank((after[name := "backbone.model.layers.0.mlp.up_proj.weight"] - before[name]), tol=1e-5)
        == 2
    )
    assert not [path for path in pack.rglob("*") if path.is_file() and str(tmp_path).encode() in path.read_bytes()]
    for name in ("ssl", "codec", "opuslm", "recipe"):
        shutil.rmtree(tmp_path / name)
    question = babble(1), 8000
    assert espnet_cot.load(pack).respond(question, voice=question).audio.sample_rate == 16_000


@pytest.mark.parametrize("codec", ["none", "mimi"])
def test_k_means_units_are_fitted_trained_on_and_decoded(recipe, tmp_path, codec):
    save_wav2vec2(tmp_path / "ssl", transformers.Wav2Vec2Model)
    flags = f"--set=units.ssl={{model: '{tmp_path}/ssl', layer: 2, clusters: 6}}", f"--set=units.kind={codec}", *SHORT
    assert run_stages(recipe, *flags, first=4) == 0
    units = np.concatenate(list(UnitStore(shards_in(recipe / "dump/units/train")).values()))
    assert units.shape[1] == (1 if codec == "none" else 4) and {*units[:, 0].tolist()} == {*range(6)}
    assert ("cot", "asr_wer") in results(recipe) and (("cot", "speech_wer") in results(recipe)) == (codec == "mimi")
    assert (espnet_cot.load(recipe / "exp/cot/model").respond((babble(1), 8000)).audio is None) == (codec == "none")


def test_an_espnet_codec_goes_through_training_and_decoding(recipe, tmp_path):
    save_espnet(tmp_path / "codec", "codec")
    flags = "--set=units.kind=espnet", f"--set=units.model={tmp_path}/codec", "--set=model.head.kind=table", *SHORT
    assert run_stages(recipe, *flags, first=4, last=12) == 0
    assert dev_losses(recipe, "cot")[-1]["tts/loss"] < dev_losses(recipe, "cot")[0]["tts/loss"]
    assert ("cot", "speech_wer") in results(recipe)


def test_stage_7_takes_single_speaker_corpora_and_plain_text(recipe, tmp_path):
    for number in range(3):
        soundfile.write(put(tmp_path / f"read/{number}.wav", b""), babble(1, seed=number), 8000)
    tables = {"wav.scp": f"{tmp_path}/read/{{}}.wav", "text": "a lone reader", "utt2spk": "reader"}
    for name, value in tables.items():
        put(tmp_path / "read" / name, "".join(f"u{number} {value.format(number)}\n" for number in range(3)))
    put(
        tmp_path / "prose/book.txt", "".join(f"Zebras jump {number}.\r\n\r\n" for number in range(150)).encode("utf-16")
    )
    flags = (
        f"--set=extra_corpora.read={{kind: kaldi, source: '{tmp_path}/read', single_turns: true}}",
        f"--set=plain_text=['{tmp_path}/prose']",
    )

    def examples(chain, set_name="train"):
        return json.loads((recipe / f"dump/index/{chain}/{set_name}/report.json").read_text())["examples"]

    before = {chain: examples(chain) for chain in ("asr", "tts", "text", "cot")}
    assert run_stages(recipe, *flags, *SHORT, last=8) == 0
    assert {chain: examples(chain) - count for chain, count in before.items()} == {
        "asr": 3,
        "tts": 3,
        "text": 0,
        "cot": 0,
    }
    assert (examples("lm"), examples("lm", "dev"), len(read_exchanges(recipe / "data/test"))) == (148, 2, 3)
    assert "Zebras jump" in (recipe / "dump/index/lm/train/report.json").read_text()
    assert dev_losses(recipe, "pretrain")[-1]["lm/loss"] < dev_losses(recipe, "pretrain")[0]["lm/loss"]
    put(tmp_path / "prose/more.txt", "Zebras jump.")
    assert "exp/pretrain/model" in redone_by(recipe, *flags, *SHORT, last=7)
