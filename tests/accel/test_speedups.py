import copy

import numpy as np
import pytest
import torch
import transformers
from torch import nn

import espnet_cot
from espnet_cot.accel import frame_attention, onednn
from espnet_cot.accel.devices import count_parameters
from espnet_cot.accel.seanet import TimeMajorSeanet
from espnet_cot.accel.speedups import SWITCH, for_inference
from espnet_cot.files.pretrained import load_pretrained
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.transformers_codecs import Mimi
from tests.invented import babble

HAS_AVX = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@pytest.mark.parametrize("stepwise", [False, True])
@pytest.mark.parametrize("shape", [(1,), (2, 3), (40,), (3, 70)])
def test_a_model_computes_what_it_did_and_a_tied_weight_is_not_doubled(shape, stepwise):
    torch.manual_seed(0)
    layers = [nn.Linear(8, 256), nn.Linear(256, 256), nn.Linear(256, 256, bias=False), nn.Linear(256, 256)]
    layers[3].weight = layers[2].weight
    stock, inputs = nn.Sequential(*layers), torch.randn(*shape, 8)
    quick = for_inference(copy.deepcopy(stock), stepwise=stepwise)
    with torch.no_grad():
        torch.testing.assert_close(quick(inputs), stock(inputs))
    assert count_parameters(quick) == count_parameters(stock)
    assert quick[1].weight.is_mkldnn == (stepwise and HAS_AVX)


@pytest.mark.parametrize("clips", [1, 2])
@pytest.mark.parametrize(("kind", "norm"), [("wav2vec2", "group"), ("hubert", "layer"), ("wavlm", "group")])
def test_a_model_of_waveforms_computes_what_it_did(kind, norm, clips):
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "conv_dim": [16] * 7}
    config = transformers.AutoConfig.for_model(kind, feat_extract_norm=norm, **shape)
    stock, waves = transformers.AutoModel.from_config(config).eval(), torch.randn(clips, 8000)
    with torch.no_grad():
        expected = stock(waves).last_hidden_state
        torch.testing.assert_close(for_inference(stock)(waves).last_hidden_state, expected, rtol=1e-4, atol=1e-4)


def test_mimi_decodes_as_the_stock_one_does(mimi, monkeypatch):
    units = mimi.encode([babble(1.2, 24_000)])
    [ours] = mimi.decode(units)
    monkeypatch.setenv(SWITCH, "0")
    [theirs] = (stock := Mimi(UnitSettings(), "cpu")).decode(units)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    rewritten = [isinstance(each._model.decoder.decoder_seanet, TimeMajorSeanet) for each in (mimi, stock)]
    assert rewritten == [True, False] and np.abs(theirs).max() > 0.01


@torch.no_grad()
def test_the_judge_attends_as_the_stock_one_does(monkeypatch):
    quick, features, products = Whisper("openai/whisper-tiny", "cpu").model, torch.randn(1, 80, 3000), []
    monkeypatch.setenv(SWITCH, "0")
    stock = Whisper("openai/whisper-tiny", "cpu").model
    monkeypatch.setattr(onednn, "IS_WIDE", True)
    monkeypatch.setattr(onednn, "linear", lambda *parts: products.append(len(parts)) or nn.functional.linear(*parts))
    theirs = stock.model.encoder(features).last_hidden_state
    assert not products
    torch.testing.assert_close(quick.model.encoder(features).last_hidden_state, theirs, atol=2e-3, rtol=1e-3)
    assert products.count(2) == 4 * 6 * 2 * 1500 // frame_attention.BLOCK  # in each layer and head, two for a block


def test_beams_that_share_their_frames_find_what_the_stock_search_does(monkeypatch):
    clips = [babble(seconds, 16_000) for seconds in (0.4, 0.6)]
    quick, shared = Whisper("openai/whisper-tiny", "cpu", beams=3, detect_speech=False), set()
    monkeypatch.setenv(SWITCH, "0")
    stock = Whisper("openai/whisper-tiny", "cpu", beams=3, detect_speech=False)
    keys = quick.model.model.decoder.layers[0].encoder_attn.attention.k_proj
    keys.register_forward_hook(lambda _, inputs, output: shared.add(len(output)))
    assert quick.hear(clips) == stock.hear(clips) != ["", ""]
    assert shared == {2}  # a row for each clip


def test_with_the_speedups_off_a_loaded_model_can_be_trained_and_saved(talker, tmp_path, monkeypatch):
    monkeypatch.setenv(SWITCH, "0")
    bundle = espnet_cot.load(talker).bundle
    assert all(weight.requires_grad for weight in bundle.model.backbone.parameters())
    assert {type(layer) for layer in bundle.model.modules() if isinstance(layer, nn.Linear)} == {nn.Linear}
    bundle.save(tmp_path, tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == (talker / "model.safetensors").read_bytes()


def test_loading_leaves_transformers_as_talkative_as_it_was():
    before = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_info()
    try:
        load_pretrained(transformers.AutoConfig, "openai/whisper-tiny")
        assert transformers.logging.get_verbosity() == transformers.logging.INFO
    finally:
        transformers.logging.set_verbosity(before)
