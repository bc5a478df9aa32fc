"""Products through oneDNN, for inference on a CPU.

torch gives them to MKL, which lays the weights out anew in every call, and leaves AVX-512 unused on AMD's processors.
"""

from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

_CAPABILITY = torch.backends.cpu.get_cpu_capability() if torch.backends.mkldnn.is_available() else None
IS_WIDE = _CAPABILITY == "AVX512"
# With less than both of these, setting oneDNN up does not pay.
FEWEST_ROWS = 16
FEWEST_WEIGHTS = 2**16
FEW_ROWS = 128  # up to here it is cheaper to lay the inputs out than the weights


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As torch's, to within rounding."""
    if weight.is_mkldnn:
        return _product(inputs, weight, bias)
    is_plain = inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if IS_WIDE and is_plain and not torch.is_grad_enabled():
        rows = inputs.numel() // inputs.shape[-1]
        if 0 < rows <= FEW_ROWS and weight.numel() >= FEWEST_WEIGHTS:
            out = _product(weight, inputs.reshape(rows, -1), None).T.contiguous().view(*inputs.shape[:-1], -1)
            return out if bias is None else out.add_(bias)
        if rows >= FEWEST_ROWS:
            return _product(inputs, weight, bias)
    return functional.linear(inputs, weight, bias)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    weight = weight if weight.is_mkldnn else weight.contiguous()  # or it takes a kernel a hundred times as slow
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")  # as torch.compile calls it


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class _Conv1d(nn.Conv1d):
    """With the channels last in memory, which spares oneDNN two copies. Only in two dimensions can torch be told."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) == 1:  # torch is quick only at transposing a matrix
            input = input[0].T.contiguous().T[None]
        signal, weight = input[:, :, None].contiguous(memory_format=torch.channels_last), self.weight[:, :, None]
        options = (1, *self.stride), (0, *self.padding), (1, *self.dilation), self.groups
        return torch.conv2d(signal, weight, self.bias, *options)[:, :, 0]


def swap_layers(model: nn.Module, *, stepwise: bool, waveforms: bool) -> None:
    uses = Counter(id(weight) for _, weight in model.named_parameters(remove_duplicate=False))
    for layer in _on_cpu(model, nn.Linear):
        layer.__class__, weight = _Linear, layer.weight
        is_native = weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
        # A tied weight would be doubled.
        if stepwise and is_native and weight.numel() >= FEWEST_WEIGHTS and uses[id(weight)] == 1:
            layer.weight = nn.Parameter(torch.ops.mkldnn._reorder_linear_weight(weight, 64), requires_grad=False)
    if not waveforms:
        return
    for layer in filter(parametrize.is_parametrized, list(model.modules())):
        parametrize.remove_parametrizations(layer, "weight")  # or its norm is applied in every call
    for layer in _on_cpu(model, nn.Conv1d):
        # The first layer stays, for the group norm after it is ten times as slow with the channels last.
        if layer.in_channels > 1 and layer.padding_mode == "zeros" and not isinstance(layer.padding, str):
            layer.__class__, layer.weight.data = _Conv1d, layer.weight.mT.contiguous().mT


def _on_cpu(model: nn.Module, kind: type[nn.Module]) -> list[Any]:
    layers: list[Any] = [layer for layer in model.modules() if type(layer) is kind]
    return [layer for layer in layers if layer.weight.is_cpu and _CAPABILITY in ("AVX2", "AVX512")]
