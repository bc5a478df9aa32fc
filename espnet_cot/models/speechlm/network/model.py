"""The SpeechLM: a causal LM whose rows are markers, text pieces or several streams of speech codes."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad

from espnet_cot.models.speechlm.network.attention import Attention, Packed
from espnet_cot.models.speechlm.network.backbone import Backbone
from espnet_cot.models.speechlm.network.kv_cache import KVCache
from espnet_cot.models.speechlm.sequences.vocabulary import END, PAD, Rows, Vocabulary
from espnet_cot.units.tokenizer import Codebooks


class SpeechLM(nn.Module, ABC):
    """Logits cover one modality's own ids. Where a span may end, END is one more column, the last."""

    stream_offsets: Tensor

    def __init__(self, backbone: Backbone, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.backbone, self.vocabulary, self.width = backbone, vocabulary, backbone.config.hidden_size
        self.sampled_streams = vocabulary.streams
        self.marker_embedding = nn.Embedding(vocabulary.first_text_id, self.width, padding_idx=PAD)
        self.register_buffer("stream_offsets", torch.from_numpy(vocabulary.stream_offsets), persistent=False)

    @torch.no_grad()
    def start_from(self, codebooks: Codebooks) -> None:
        """Set up a new model, so that its new rows enter the backbone as large as the text that it knows."""
        scale = self.backbone.get_input_embeddings()(torch.arange(self.vocabulary.text_size)).std()
        self.marker_embedding.weight.mul_(scale)
        self._start_speech(codebooks, scale)

    @property
    def device(self) -> torch.device:
        return self.stream_offsets.device

    @property
    def max_rows(self) -> int:
        return self.backbone.config.max_position_embeddings

    def new_cache(self) -> KVCache:
        return KVCache()

    def packed(self, lengths: list[int]) -> Attention:
        return Packed(lengths, self.device)

    def resumable(self, prompt: Rows, start: int) -> int:
        """The last row, up to `start`, from which a prompt can be fed on top of the cache."""
        return start

    @abstractmethod
    def forward(self, rows: Tensor, attention: Attention, input_dropout: float = 0.0) -> Tensor:
        """[batch, rows, streams] -> states [batch, rows, width]"""

    def _states(self, embedded: Tensor, attention: Attention, input_dropout: float) -> Tensor:
        output = self.backbone.base_model(
            inputs_embeds=dropout(embedded, input_dropout, self.training).to(self.backbone.dtype),
            position_ids=attention.positions,
            use_cache=False,
            attention=attention,
        )
        return output.last_hidden_state.float()

    def _embed_others(self, rows: Tensor) -> Tensor:
        """Text and markers."""
        first, text_start = rows[..., 0], self.vocabulary.first_text_id
        is_text = (first >= text_start) & (first < self.vocabulary.first_code_id)
        text = self.backbone.get_input_embeddings()((first - text_start) * is_text)
        markers = self.marker_embedding(first * (first < text_start))
        return torch.where(is_text[..., None], text, markers)

    def codes_in(self, rows: Tensor) -> Tensor:
        """Each stream's own code, or -1."""
        return (rows - self.stream_offsets).clamp(min=-1)

    def text_classes(self, rows: Tensor) -> Tensor:
        """Target rows as columns of their logits: [n, streams] -> [n]"""
        return torch.where(rows[:, 0] == END, self.vocabulary.text_size, rows[:, 0] - self.vocabulary.first_text_id)

    @abstractmethod
    def text_logits(self, states: Tensor, expected: Tensor | None = None) -> Tensor:
        """[n, width] -> [n, text pieces + 1]. `expected` [n] is each row's next piece of a draft, or -1."""

    def _start_speech(self, codebooks: Codebooks, scale: Tensor) -> None:
        """A new model's first weights for speech, where torch's own will not do."""


class CodeLM(SpeechLM):
    """It writes speech as it does text, a row at a time, and is given no draft to copy.

    A speech head is a subclass. It makes `end_head`, and says how a code enters, `embed_codes`, and how it leaves,
    `code_logits`. The rest has defaults.
    """

    end_head: nn.Linear  # its first output is for text, and its last for speech

    @abstractmethod
    def embed_codes(self, codes: Tensor) -> Tensor:
        """[..., streams], with -1 for no code -> [..., width]"""

    @abstractmethod
    def code_logits(self, context: Tensor, earlier: Tensor) -> Tensor:
        """`speech_context` and the row's earlier codes [n, stream] -> [n, that stream's codebook size]"""

    def forward(self, rows: Tensor, attention: Attention, input_dropout: float = 0.0) -> Tensor:
        return self._states(self.embed(rows), attention, input_dropout)

    def embed(self, rows: Tensor) -> Tensor:
        return self._embed_others(rows) + self.embed_codes(self.codes_in(rows))

    def speech_classes(self, rows: Tensor) -> Tensor:
        """Target rows as columns of their logits, with -1 for padding: [n, streams] -> [n, streams]"""
        return torch.where(rows == END, self.vocabulary.codebook_size, self.codes_in(rows))

    def text_logits(self, states: Tensor, expected: Tensor | None = None) -> Tensor:
        states, head = self._for_first_stream(states), self.backbone.get_output_embeddings()
        # A backbone may pad its vocabulary beyond the tokenizer's.
        pieces = head(states.to(self.backbone.dtype))[:, : self.vocabulary.text_size]
        return torch.cat([pieces, self.end_head(states)[:, :1]], dim=1)

    def speech_logits(self, states: Tensor, context: Tensor, earlier: Tensor) -> Tensor:
        """[n, codebook size] for the stream after the `earlier` codes [n, stream], and in stream 0 a column for END."""
        logits = self.code_logits(context, earlier)
        if earlier.shape[1]:
            return logits
        if spare := self.vocabulary.codebook_size - logits.shape[1]:
            logits = pad(logits, (0, spare), value=-torch.inf)
        return torch.cat([logits, self.end_head(self._for_first_stream(states))[:, -1:]], dim=1)

    def speech_context(self, states: Tensor) -> Tensor:
        """What all of a row's streams are predicted from."""
        return states

    def other_codes(self, context: Tensor, sampled: Tensor) -> Tensor:
        """[n, sampled streams] -> [n, the other streams]"""
        return sampled[:, :0]

    def other_losses(self, context: Tensor, codes: Tensor) -> list[Tensor]:
        """[n, streams] -> each row's loss on the streams that are not sampled, if there are any."""
        return []

    def _for_first_stream(self, states: Tensor) -> Tensor:
        return states
