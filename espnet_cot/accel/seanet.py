"""Mimi's causal convolutions as matrix products over [time, channels], with the same weights and results.

On a CPU the stock layers spend much of their time padding and reordering long, narrow signals. Here a strided
convolution is a reshape, and each tap is one product on shifted rows: nothing is copied.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from espnet_cot.accel.onednn import linear

Carried = dict[nn.Module, Tensor]  # in a stream: the last rows that each convolution was given


class _Taps(nn.Module):
    """out[t] = bias + sum of in[t - lag] @ weights[lag].T, where a row holds `stride` steps of the input or output."""

    weights: Tensor  # [lags, out, in]
    bias: Tensor

    def __init__(self, conv: Any) -> None:
        super().__init__()
        weight, stride = conv.weight.detach(), conv.stride[0]
        self.channels, self.dilation = conv.out_channels, conv.dilation[0]
        by_lag = weight.unflatten(2, (-1, stride))
        if conv.transposed:  # [in, out, lags, stride]
            weights, bias = by_lag.permute(2, 0, 3, 1).flatten(2), conv.bias.repeat(stride)
        else:  # [out, in, lags, stride], the oldest first
            weights, bias = by_lag.permute(2, 3, 1, 0).flatten(1, 2).flip(0), conv.bias
        self.register_buffer("weights", weights.mT.contiguous())
        self.register_buffer("bias", bias.detach())

    def forward(self, signal: Tensor, carried: Carried | None = None) -> Tensor:
        lags, _, width = self.weights.shape
        rows = signal.reshape(-1, width)
        if carried is not None and (reach := (lags - 1) * self.dilation):
            rows = torch.cat([carried.get(self, rows.new_zeros(reach, width)), rows])
            carried[self] = rows[-reach:].clone()
            return self(rows)[reach * len(self.bias) // self.channels :]
        if width == 1 and self.dilation == 1:  # the waveform: all taps in one product
            windows = pad(rows[:, 0], (lags - 1, 0)).unfold(0, lags, 1)
            return torch.addmm(self.bias, windows, self.weights[..., 0].flip(0))
        out = linear(rows, self.weights[0], self.bias)
        for lag in range(1, lags):
            out[lag * self.dilation :] += linear(rows[: -lag * self.dilation], self.weights[lag])
        return out.view(-1, self.channels)


class _Layers(nn.Sequential):
    def forward(self, signal: Tensor, carried: Carried | None = None) -> Tensor:
        for layer in self:
            signal = layer(signal) if isinstance(layer, nn.ELU) else layer(signal, carried)
        return signal


class _Residual(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def forward(self, signal: Tensor, carried: Carried | None) -> Tensor:
        return self.block(signal, carried).add_(signal)


def _converted(layers: Iterable[Any], *, input_is_shared: bool = False) -> _Layers:
    converted = _Layers()
    for index, layer in enumerate(layers):
        if isinstance(layer, nn.ELU):
            converted.append(nn.ELU(inplace=index > 0 or not input_is_shared))
        elif hasattr(layer, "block"):
            converted.append(_Residual(_converted(layer.block, input_is_shared=True)))
        else:
            converted.append(_Taps(layer.conv))
    return converted


class TimeMajorSeanet(nn.Module):
    """Stands in for the convolutional half of Mimi's encoder or decoder, on one clip of whole frames."""

    BLOCK = 12  # frames at a time on a CPU, so that memory does not grow with the clip

    def __init__(self, stock: Any, rows_a_frame: int) -> None:
        super().__init__()
        self.layers, self._block = _converted(stock.layers), self.BLOCK * rows_a_frame

    def forward(self, signal: Tensor, padding_cache: None = None) -> Tensor:
        """[1, channels, time] -> [1, channels, time]"""
        blocks = signal[0].T.split(self._block if signal.is_cpu else signal.shape[2])
        carried: Carried | None = {} if len(blocks) > 1 else None
        return torch.cat([self.layers(block, carried) for block in blocks]).T[None]

    @staticmethod
    def suits(config: Any) -> bool:
        zero_padded = config.pad_mode == "constant" and getattr(config, "trim_right_ratio", 1) == 1
        return config.use_causal_conv and zero_padded and not config.use_conv_shortcut
