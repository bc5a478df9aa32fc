import copy

import pytest
import torch
import transformers
from torch import nn

from espnet_cot.compute import count_parameters
from espnet_cot.onednn import for_inference, for_waveforms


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


@pytest.mark.parametrize("clips", [1, 2])
@pytest.mark.parametrize(("kind", "norm"), [("wav2vec2", "group"), ("hubert", "layer"), ("wavlm", "group")])
def test_a_model_of_waveforms_computes_what_it_did(kind, norm, clips):
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "conv_dim": [16] * 7}
    config = transformers.AutoConfig.for_model(kind, feat_extract_norm=norm, **shape)
    stock, waves = transformers.AutoModel.from_config(config).eval(), torch.randn(clips, 8000)
    with torch.no_grad():
        expected = stock(waves).last_hidden_state
        torch.testing.assert_close(for_waveforms(stock)(waves).last_hidden_state, expected, rtol=1e-4, atol=1e-4)
