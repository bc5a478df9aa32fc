"""The heads `depth` and `delay`: codes enter and leave as the codec's own vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from espnet_cot.accel.speedups import linear
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.network.backbone import Backbone
from espnet_cot.models.speechlm.network.code_vectors import CodeVectors
from espnet_cot.models.speechlm.network.model import CodeLM
from espnet_cot.models.speechlm.settings import HeadSettings
from espnet_cot.units.tokenizer import Codebooks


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


class VectorLM(CodeLM):
    def __init__(self, backbone: Backbone, description: Description) -> None:
        super().__init__(backbone, vocabulary := description.vocabulary)
        head = description.head
        # A delayed row mixes frames, so its streams cannot be added up.
        groups = description.quantizers if head.kind == "depth" else range(vocabulary.streams)
        self.codes = CodeVectors(vocabulary.sizes, description.codec_dim, head.code_dim, tuple(groups))
        self.speech_embedding = nn.Linear(self.codes.width, self.width, bias=False)
        self.speech_head = SpeechHead(self.codes, self.width, head)
        self.end_head = nn.Linear(self.width, 2)
        self.sampled_streams = self.speech_head.sampled_streams

    def speech_context(self, states: Tensor) -> Tensor:
        return self.speech_head.from_state(states)

    def other_codes(self, context: Tensor, sampled: Tensor) -> Tensor:
        if self.sampled_streams == self.vocabulary.streams:
            return super().other_codes(context, sampled)
        return self.codes.quantize(self.speech_head(self.codes, context, sampled), self.sampled_streams)

    def other_losses(self, context: Tensor, codes: Tensor) -> list[Tensor]:
        if (sampled := self.sampled_streams) == self.vocabulary.streams:
            return []
        miss = self.speech_head(self.codes, context, codes[:, :sampled]) - self.codes.remainder(
            codes.clamp(min=0), sampled
        )
        return [miss.float().square().sum(dim=1) / 2]  # a unit Gaussian's log loss

    def _start_speech(self, codebooks: Codebooks, scale: Tensor) -> None:
        self.codes.take_from(codebooks)
        self.speech_embedding.weight.normal_(std=float(scale / self.codes.typical_norm))
        self.end_head.weight.zero_()

    def embed_codes(self, codes: Tensor) -> Tensor:
        return self.speech_embedding(self.codes(codes))

    def code_logits(self, context: Tensor, earlier: Tensor) -> Tensor:
        return self.speech_head.logits(self.codes, context, earlier)
