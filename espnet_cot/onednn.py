"""Large float32 products through oneDNN. torch gives them to MKL, which leaves AVX-512 unused on AMD's processors."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Model = TypeVar("Model", bound=nn.Module)

FEWEST_ROWS = 16  # with fewer, memory sets the pace and setting oneDNN up does not pay
GAINS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As torch's, to within rounding."""
    is_plain = inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if GAINS and is_plain and not torch.is_grad_enabled() and inputs.numel() >= FEWEST_ROWS * inputs.shape[-1]:
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")  # as torch.compile calls it
    return functional.linear(inputs, weight, bias)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def through_onednn(model: Model) -> Model:
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear
    return model
