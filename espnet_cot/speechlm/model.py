"""The SpeechLM: a causal LM whose rows are markers, text pieces or several streams of speech codes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from espnet_cot.speechlm.attention import Attention
from espnet_cot.speechlm.backbone import Backbone
from espnet_cot.speechlm.code_vectors import CodeVectors
from espnet_cot.speechlm.description import Description
from espnet_cot.speechlm.heads import SpeechHead
from espnet_cot.speechlm.vocabulary import END, PAD
from espnet_cot.units.tokenizer import Codebooks


class SpeechLM(nn.Module):
    """Logits cover one modality's own ids. Where a span may end, END is one more column, the last."""

    stream_offsets: Tensor

    def __init__(self, backbone: Backbone, description: Description) -> None:
        super().__init__()
        self.backbone = backbone
        self.vocabulary = vocabulary = description.vocabulary
        width, head = backbone.config.hidden_size, description.head
        # A delayed row mixes frames, so its streams cannot be added up.
        groups = description.quantizers if head.kind == "depth" else range(vocabulary.streams)
        self.codes = CodeVectors(
            (vocabulary.streams, vocabulary.codebook_size, description.codec_dim), head.code_dim, tuple(groups)
        )
        self.marker_embedding = nn.Embedding(vocabulary.first_text_id, width, padding_idx=PAD)
        self.speech_embedding = nn.Linear(self.codes.width, width, bias=False)
        self.speech_head = SpeechHead(self.codes, width, head)
        self.end_head = nn.Linear(width, 2)  # after text, after speech
        self.register_buffer("stream_offsets", torch.from_numpy(vocabulary.stream_offsets), persistent=False)

    @torch.no_grad()
    def start_from(self, codebooks: Codebooks) -> None:
        """Set up a new model, so that its new rows enter the backbone as large as the text that it knows."""
        self.codes.take_from(codebooks)
        scale = self.backbone.get_input_embeddings()(torch.arange(self.vocabulary.text_size)).std()
        self.marker_embedding.weight.mul_(scale)
        self.speech_embedding.weight.normal_(std=scale / self.codes.vectors.square().sum(dim=(0, 2)).mean().sqrt())
        self.end_head.weight.zero_()

    @property
    def device(self) -> torch.device:
        return self.stream_offsets.device

    @property
    def max_rows(self) -> int:
        return self.backbone.config.max_position_embeddings

    def forward(self, rows: Tensor, attention: Attention, input_dropout: float = 0.0) -> Tensor:
        """[batch, rows, streams] -> states [batch, rows, width]"""
        output = self.backbone.base_model(
            inputs_embeds=dropout(self.embed(rows), input_dropout, self.training),
            position_ids=attention.positions,
            use_cache=False,
            attention=attention,
        )
        return output.last_hidden_state

    def embed(self, rows: Tensor) -> Tensor:
        first, text_start = rows[..., 0], self.vocabulary.first_text_id
        is_text = (first >= text_start) & (first < self.vocabulary.first_code_id)
        text = self.backbone.get_input_embeddings()((first - text_start) * is_text)
        markers = self.marker_embedding(first * (first < text_start))
        return torch.where(is_text[..., None], text, markers) + self.speech_embedding(self.codes(self.codes_in(rows)))

    def codes_in(self, rows: Tensor) -> Tensor:
        """Each stream's own code, or -1."""
        return (rows - self.stream_offsets).clamp(min=-1)

    def text_classes(self, rows: Tensor) -> Tensor:
        """Target rows as columns of their logits: [n, streams] -> [n]"""
        return torch.where(rows[:, 0] == END, self.vocabulary.text_size, rows[:, 0] - self.vocabulary.first_text_id)

    def speech_classes(self, rows: Tensor) -> Tensor:
        """Target rows as columns of their logits, with -1 for padding: [n, streams] -> [n, streams]"""
        return torch.where(rows == END, self.vocabulary.codebook_size, self.codes_in(rows))

    def text_logits(self, states: Tensor) -> Tensor:
        """[n, width] -> [n, text pieces + 1]"""
        head = self.backbone.get_output_embeddings()
        # A backbone may pad its vocabulary beyond the tokenizer's.
        return torch.cat([head(states)[:, : self.vocabulary.text_size], self.end_head(states)[:, :1]], dim=1)

    def speech_logits(self, states: Tensor, context: Tensor, earlier: Tensor) -> Tensor:
        """[n, codebook size], and one more column in stream 0. `context` is `speech_head.from_state(states)`."""
        logits = self.speech_head.logits(self.codes, context, earlier)
        return torch.cat([logits, self.end_head(states)[:, 1:]], dim=1) if earlier.shape[1] == 0 else logits
