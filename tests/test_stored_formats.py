"""What a release stored must open in every later one. Never regenerate tests/stored/v1: add a folder beside it."""

import json
import shutil
from pathlib import Path

import numpy as np

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.data.recordings import read_recordings
from espnet_cot.models.inference_settings import InferenceSettings
from espnet_cot.models.joint.store import MelStore
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.models.talker.model import Talker
from espnet_cot.models.talker.settings import TalkerDescription
from espnet_cot.pipeline.stamps import read_stamp, shards_in
from espnet_cot.recipes.common.flags import CONFIGS, Flags
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.training.loop import train
from espnet_cot.units.store import UnitStore
from tests.tiny_joint import RATE, tones
from tests.tiny_model import make_examples, make_task

STORED = Path(__file__).parent / "stored/v1"


def test_a_stored_model_gives_back_the_stored_exchanges_that_it_learnt():
    bundle, units = Bundle.load(STORED / "model", "cpu"), UnitStore(shards_in(STORED / "units"))
    decoder, exchanges = (
        bundle.decoder(InferenceSettings.read(STORED / "model").decode),
        read_exchanges(STORED / "data"),
    )
    given = {each.id: {"user_speech": units[each.turn.id], "voice": bundle.voice} for each in exchanges}
    decoded = decoder.decode(bundle.description.chain, given)
    assert len(exchanges) == 2
    for each in exchanges:
        assert [text.cleaned for text in decoded[each.id].texts.values()] == [each.turn.text, each.reply.text]
        assert decoded[each.id].samples[0].units.tolist() == units[each.reply.id].tolist()


def test_stored_stamps_and_recordings_open():
    assert all(read_stamp(STORED / name) for name in ("model", "units", "data"))
    assert read_recordings(STORED / "data")["call"].duration == 4


def test_a_stored_checkpoint_resumes(tmp_path):
    folder, bundle = Path(shutil.copytree(STORED / "run", tmp_path / "run")), Bundle.load(STORED / "model", "cpu")
    stored = json.loads((folder / "settings.json").read_text())
    settings, examples = PhaseSettings(**stored | {"max_steps": stored["max_steps"] + 1}), make_examples(2)
    history = train(bundle.model, make_task(bundle, settings, examples, examples), settings, folder, "cpu").history
    assert [figures["step"] for figures in history] == [0, 300, 301]
    assert history[-1]["loss"] < 0.1 * history[0]["loss"]


def test_a_stored_joint_model_transcribes_and_speaks_and_its_log_mel_opens():
    model = espnet_cot.load(STORED / "joint_model", settings=["detect_speech=false"])  # its letters are tones
    assert model.transcribe((tones("d a b"), RATE)) == "d a b"
    speech = model.speak("c a", voice=(tones("a b"), RATE))
    assert model.transcribe((speech.samples, speech.sample_rate)) == "c a"
    mel = MelStore(shards_in(STORED / "mel"))["an0-s3-b"]
    assert mel.shape == (71, 20) and np.isfinite(mel).all() and -6 < mel.min() < mel.max() < 2


def test_a_stored_model_from_the_base_corrects_replies_and_speaks_as_it_did():
    bundle, wanted = Bundle.load(STORED / "base_model", "cpu"), json.loads((STORED / "base_model.json").read_text())
    given = {"user_speech": np.array(wanted["user_speech"], np.uint16), "draft": wanted["draft"]}
    decoder = bundle.decoder(InferenceSettings.read(STORED / "base_model").decode)
    decoded = decoder.decode(bundle.description.chain, {"turn": given})["turn"]
    assert wanted["draft"] != wanted["transcript"]
    assert [text.cleaned for text in decoded.texts.values()] == [wanted["transcript"], wanted["reply"]]
    assert len(decoded.samples[0].units) == wanted["frames"]


def test_a_stored_talker_speaks_as_it_did():
    talker = Talker(TalkerDescription.read(STORED / "talker")).eval()
    talker.load_weights(STORED / "talker")
    wanted = json.loads((STORED / "base_model.json").read_text())["latents"]
    np.testing.assert_allclose(talker.speak("Red table.", "high", None)[:, 0], wanted, atol=1e-4)


def test_a_pack_s_recipe_makes_one_whose_conf_holds(tmp_path):
    pack = shutil.copytree(STORED / "model", tmp_path / "pack")
    shutil.copy(STORED / "pack_recipe/recipe.json", pack)
    assert main(["init", "--from", str(pack), str(tmp_path / "again")]) == 0
    recipe = Recipe(Flags(tmp_path / "again", list(CONFIGS.values()), [], ["cot"], []))
    assert (recipe.settings.train.max_steps, recipe.settings.split.test_calls) == (60, ["#4"])
    assert recipe.chains["cot"].targets == ["transcript", "reply", "reply_speech"]
