"""The paper's recipe, under its own confs, on tiny random models in the places of the published ones."""

import shutil

import joblib
import numpy as np
import pytest
import torch
import yaml
from sklearn.cluster import MiniBatchKMeans

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.requirements import require_all
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.units.settings import SslSettings
from espnet_cot.units.ssl import SslFeatures
from tests.hub import empty_hub
from tests.invented import babble, put
from tests.ldc_miniatures import write_eval2000, write_switchboard
from tests.opuslm import TEXT_MODEL, save_opuslm
from tests.pretrained import ESPNET_CONFIGS, save_espnet
from tests.tiny_base import save_chat_model
from tests.tiny_recipe import results, run_stages

pytest.importorskip("espnet2", reason="needs the extra [espnet]")

TRAIN, DECODE = "conf/train_opuslm.yaml", "conf/decode_opuslm.yaml"
SHORT = ["train={max_steps: 2, accumulate: 2}", "decode={max_text_pieces: 8, max_speech_seconds: 0.5}"]
CLIP = babble(1, 16_000)


def publish_xeus(repository, monkeypatch):
    """19 blocks, with torch's older names for a weight norm. The old checkpoint is empty, for it is never read."""
    monkeypatch.setitem(ESPNET_CONFIGS["ssl"]["encoder_conf"], "num_blocks", 19)
    monkeypatch.setitem(ESPNET_CONFIGS["ssl"]["frontend_conf"], "normalize_output", False)
    model = save_espnet(folder := repository("espnet/xeus") / "model", "ssl").requires_grad_(False)
    model.encoder.after_norm.weight.normal_()  # or it would change nothing, for each block ends in a norm
    weights = model.state_dict()
    for new, old in {
        "parametrizations.weight.original0": "weight_g",
        "parametrizations.weight.original1": "weight_v",
    }.items():
        weights[f"encoder.embed.0.convs.0.{old}"] = weights.pop(f"encoder.embed.0.convs.0.{new}")
    torch.save(weights, (folder / "9epoch.pth").rename(folder / "xeus_checkpoint_new.pth"))
    put(folder / "xeus_checkpoint_old.pth", "")
    kmeans = MiniBatchKMeans(5000)
    kmeans.cluster_centers_ = np.random.default_rng(0).normal(size=(5000, 16)).astype(np.float32)
    joblib.dump(kmeans, folder / "km_opus_lm.mdl")
    return model


def publish_codec(repository):
    (folder := repository("ftshijt/espnet_codec_dac_large_v1.4_360epoch") / "exp/codec").mkdir(parents=True)
    weights = {
        name: weight for name, weight in save_espnet(folder, "codec").state_dict().items() if "alpha" not in name
    }
    generator = {name: weight for name, weight in weights.items() if "discriminator" not in name}
    torch.save(generator, (folder / "9epoch.pth").rename(folder / "360epoch.pth"))


def publish_opuslm(repository, made, text_model):
    folder, body = repository("espnet/OpusLM_1.7B_Anneal"), "HuggingFaceTB/SmolLM2-1.7B"
    shutil.copytree(text_model, repository(body), ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True)
    shutil.move(made / "body/config.json", repository(body) / "config.json")
    shutil.move(made / "model.pth", folder)
    put(
        folder / "config.yaml",
        (made / "config.yaml").read_text().replace(TEXT_MODEL, body).replace(f"{made}/body", body),
    )
    put(folder / "kmeans/model.pth", "")


def test_the_conf_takes_the_features_that_the_authors_tokenizer_does(tmp_path, monkeypatch):
    model = publish_xeus(empty_hub(tmp_path, monkeypatch), monkeypatch)
    model.util_attributes.discard("mask")
    theirs = model.encode(torch.from_numpy(CLIP)[None], torch.tensor([len(CLIP)]))["encoder_output"][18]
    settings = SslSettings(**yaml.safe_load((BUNDLED / TRAIN).read_text())["units"]["ssl"])
    torch.testing.assert_close(SslFeatures(settings, "cpu")([CLIP])[0], theirs[0], atol=1e-3, rtol=0)


def test_all_13_stages_run(tmp_path, monkeypatch):
    stand_ins = {"openai/whisper-large-v3": "openai/whisper-tiny", "facebook/wav2vec2-base-960h": None}
    folders, text_model = {name: fetch_model(real or name) for name, real in stand_ins.items()}, fetch_model(TEXT_MODEL)
    save_opuslm(tmp_path / "made", old=True, codes=16)
    repository = empty_hub(tmp_path / "hub", monkeypatch)
    for name, file in ((name, file) for name, folder in folders.items() for file in folder.iterdir()):
        (repository(name) / file.name).symlink_to(file)
    publish_xeus(repository, monkeypatch), publish_codec(repository)
    publish_opuslm(repository, tmp_path / "made", text_model)
    save_chat_model(repository("HuggingFaceTB/SmolLM2-1.7B-Instruct"))
    write_switchboard(tmp_path / "ldc", calls=("2001", "2002", "2003")), write_eval2000(tmp_path / "ldc")
    monkeypatch.setenv("SWBD", str(tmp_path / "ldc"))
    recipe = tmp_path / "recipe"
    assert main(["init", "swbd/cot1", str(recipe)]) == 0

    require_all(Recipe(Flags(recipe, ["conf/corpus.yaml", TRAIN, DECODE], SHORT, ["cot"], [])).needs(), 1, 13)
    flags = f"--train_config={TRAIN}", f"--inference_config={DECODE}", *(f"--set={each}" for each in SHORT)
    assert run_stages(recipe, *flags) == 0
    assert {("cot", "asr_wer"), ("cot", "selected_speech_wer"), ("codec", "speech_wer")} <= results(recipe).keys()
    reply = espnet_cot.load(recipe / "exp/cot/pack").respond((CLIP, 16_000), voice=(CLIP, 16_000))
    assert reply.audio.sample_rate == 16_000
