"""The speech head, in its two kinds."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from espnet_cot.accel.speedups import linear
from espnet_cot.models.speechlm.network.code_vectors import CodeVectors
from espnet_cot.models.speechlm.settings import HeadSettings


class SpeechHead(nn.Module):
    """Predicts a vector for one stream of the next row, and scores that stream's codes against it.

    The depth head also sees the codes already chosen for the frame. The delay head needs none: in the delay pattern
    they came in earlier rows.

    A depth head may sample only the first streams. Its next vector then stands for all the others together, and is
    quantized as the codec would. A small model cannot tell which fine code is likeliest, but can learn their mean.
    """

    def __init__(self, codes: CodeVectors, state_width: int, settings: HeadSettings) -> None:
        super().__init__()
        wanted = settings.sampled_streams if settings.kind == "depth" else None
        # Only one quantizer's streams add up.
        self.sampled_streams = min(max(wanted or codes.streams, codes.last_group), codes.streams)
        outputs = min(self.sampled_streams + 1, codes.streams)
        self.from_state = nn.Linear(state_width, settings.width)
        self.from_earlier = nn.Linear(codes.width, settings.width, bias=False) if settings.kind == "depth" else None
        self.stream_bias = nn.Parameter(torch.zeros(outputs, settings.width))
        self.to_vector = nn.ModuleList(nn.Linear(settings.width, codes.dim) for _ in range(outputs))
        self.code_bias = nn.Parameter(torch.zeros(self.sampled_streams, codes.size))

    def forward(self, codes: CodeVectors, context: Tensor, earlier: Tensor) -> Tensor:
        """`from_state(states)` [n, width] and the row's earlier codes [n, stream] -> [n, dim]"""
        stream = earlier.shape[1]
        hidden = context + self.stream_bias[stream]
        if self.from_earlier is not None and stream > 0:
            hidden = hidden + self.from_earlier(codes(earlier))
        return self.to_vector[stream](gelu(hidden))

    def logits(self, codes: CodeVectors, context: Tensor, earlier: Tensor) -> Tensor:
        stream = earlier.shape[1]
        size = codes.sizes[stream]
        return linear(self(codes, context, earlier), codes.vectors[stream, :size], self.code_bias[stream, :size])
