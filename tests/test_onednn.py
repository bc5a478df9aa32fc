import copy

import pytest
import torch
from torch import nn

from espnet_cot.compute import count_parameters
from espnet_cot.onednn import for_inference


@pytest.mark.parametrize("shape", [(1,), (2, 3), (40,), (3, 70)])
def test_a_model_computes_what_it_did_and_a_tied_weight_is_not_doubled(shape):
    torch.manual_seed(0)
    layers = [nn.Linear(8, 256), nn.Linear(256, 256), nn.Linear(256, 256, bias=False), nn.Linear(256, 256)]
    layers[3].weight = layers[2].weight
    stock, inputs = nn.Sequential(*layers), torch.randn(*shape, 8)
    quick = for_inference(copy.deepcopy(stock))
    with torch.no_grad():
        torch.testing.assert_close(quick(inputs), stock(inputs))
    assert count_parameters(quick) == count_parameters(stock)
