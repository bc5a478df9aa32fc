"""The SpeechLM whose codes enter and leave as the codec's own vectors."""

from torch import Tensor, nn

from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.network.backbone import Backbone
from espnet_cot.models.speechlm.network.code_vectors import CodeVectors
from espnet_cot.models.speechlm.network.heads import SpeechHead
from espnet_cot.models.speechlm.network.model import CodeLM
from espnet_cot.units.tokenizer import Codebooks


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

    def _embed_codes(self, codes: Tensor) -> Tensor:
        return self.speech_embedding(self.codes(codes))

    def _code_logits(self, context: Tensor, earlier: Tensor) -> Tensor:
        return self.speech_head.logits(self.codes, context, earlier)
