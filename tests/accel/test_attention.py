import pytest
import torch

from espnet_cot.accel.attention import FEWEST_ROWS, attend


@pytest.mark.parametrize("rows", [FEWEST_ROWS - 1, FEWEST_ROWS + 9])
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("scale", [None, 0.1])
def test_bfloat16_gives_the_outputs_and_gradients_of_float32(rows, biased, scale):
    torch.manual_seed(0)
    tensors, weights = [torch.randn(2, heads, rows, 16) for heads in (6, 2, 2)], torch.randn(2, 6, rows, 16)
    bias = torch.randn(2, 6, rows, rows).index_fill(3, torch.tensor(5), -torch.inf) if biased else None

    def run(dtype):
        inputs = [each.to(dtype, copy=True).requires_grad_() for each in tensors]
        output = attend(*inputs, bias, scale).float()
        return [output, *(each.float() for each in torch.autograd.grad(output, inputs, weights))]

    for rough, exact in zip(run(torch.bfloat16), run(torch.float32), strict=True):
        assert (rough - exact).norm() < 0.02 * exact.norm()
