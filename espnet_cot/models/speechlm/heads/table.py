"""The head `table`, in OpusLM's form: a free vector for each code, going in and coming out, and delayed streams."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from espnet_cot.accel.speedups import linear
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.network.backbone import Backbone
from espnet_cot.models.speechlm.network.model import CodeLM
from espnet_cot.models.speechlm.sequences.vocabulary import PAD
from espnet_cot.units.tokenizer import Codebooks


class TableLM(CodeLM):
    """A row's input is the sum of its streams' vectors, padding included. Stream n is read off the state plus a
    vector of its own."""

    table_starts: Tensor  # [streams]

    def __init__(self, backbone: Backbone, description: Description) -> None:
        super().__init__(backbone, vocabulary := description.vocabulary)
        self._bounds = [0, *itertools.accumulate(vocabulary.sizes)]
        self.code_embedding, self.code_head = (nn.Embedding(self._bounds[-1], self.width) for _ in range(2))
        self.stream_embedding = nn.Embedding(vocabulary.streams, self.width)
        self.end_head = nn.Linear(self.width, 1, bias=False)
        self.register_buffer("table_starts", torch.tensor(self._bounds[:-1]), persistent=False)

    def _for_first_stream(self, states: Tensor) -> Tensor:
        return states + self.stream_embedding.weight[0]

    def _start_speech(self, codebooks: Codebooks, scale: Tensor) -> None:
        self.code_embedding.weight.mul_(scale / self.vocabulary.streams**0.5)
        self.code_head.weight.mul_(0.1 / self.width**0.5)
        self.stream_embedding.weight.zero_()
        self.end_head.weight.zero_()

    def embed_codes(self, codes: Tensor) -> Tensor:
        flat, table = codes.flatten(0, -2), self.code_embedding.weight
        is_code = (flat >= 0).to(table.dtype)
        sums = embedding_bag(flat.clamp(min=0) + self.table_starts, table, mode="sum", per_sample_weights=is_code)
        # Stream 0 has had a marker's vector already, which is padding's where it holds a code.
        pads = (1 - is_code[:, 1:]).sum(dim=1, keepdim=True) - is_code[:, :1]
        return (sums + pads * self.marker_embedding.weight[PAD].detach()).unflatten(0, codes.shape[:-1])

    def code_logits(self, context: Tensor, earlier: Tensor) -> Tensor:
        stream = earlier.shape[1]
        head = self.code_head.weight[self._bounds[stream] : self._bounds[stream + 1]]
        return linear(context + self.stream_embedding.weight[stream], head)
