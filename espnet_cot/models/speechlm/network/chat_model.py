"""The base model: a chat model that corrects a recogniser's draft and speaks through the talker.

Every path that joins the parts starts at zero, so that before training the model is their cascade.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.network.attention import Attention
from espnet_cot.models.speechlm.network.backbone import Backbone
from espnet_cot.models.speechlm.network.gated import Gated, GatedKVCache, GatedPacked
from espnet_cot.models.speechlm.network.kv_cache import KVCache
from espnet_cot.models.speechlm.network.model import SpeechLM
from espnet_cot.models.speechlm.sequences.render import Talk
from espnet_cot.models.speechlm.sequences.vocabulary import FIXED_MARKERS, Rows
from espnet_cot.models.talker import latents
from espnet_cot.models.talker.aligner import PROSODY
from espnet_cot.models.talker.model import Talker
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Codebooks

DOUBT = -3.0  # the log odds of departing from the draft, before training; any below zero copy it exactly
GATE_GAIN = 4.0  # lets the gates open within a short run, at the rate that suits the adapters
MANNER_LIMIT = 3.0  # deviations; speech may be quite unlike what the model was trained on
STATE_DROPOUT = 0.5  # of whole utterances, so that a learnt voice can do without the decoder's state


class ChatLM(SpeechLM):
    codec_vectors: Tensor  # [streams, codebook size, dim]; the codec has them, so they are not stored
    end_pieces: Tensor
    usual_manner: Tensor  # its mean and deviation in the training set

    def __init__(self, backbone: Backbone, description: Description) -> None:
        super().__init__(backbone, description.vocabulary)
        assert description.parts is not None
        config, shape = backbone.config, description.parts.talker.shape
        self.talker, self.sampled_streams = Talker(description.parts.talker), 0
        self.speech_embedding = nn.Linear(latents.WIDTH + shape.aligner.width + PROSODY, self.width, bias=False)
        self.gates = nn.Parameter(torch.zeros(config.num_hidden_layers, config.num_attention_heads, 1, 1))
        self.from_manner = nn.Parameter(torch.zeros(PROSODY + 1, self.width))
        self.doubt = nn.Parameter(torch.zeros(self.width + 2))
        self.to_talker = nn.Parameter(torch.zeros(self.width, shape.encoder.width))
        self.register_buffer("usual_manner", torch.stack([torch.zeros(PROSODY + 1), torch.ones(PROSODY + 1)]))
        self.register_buffer("codec_vectors", torch.zeros(0), persistent=False)
        self.register_buffer("end_pieces", torch.tensor(description.parts.end_pieces), persistent=False)

    def new_cache(self) -> KVCache:
        return GatedKVCache(is_shut=not self.gates.any())

    def packed(self, lengths: list[int]) -> Attention:
        return GatedPacked(lengths, self.device)

    def resumable(self, prompt: Rows, start: int) -> int:
        """A frame is embedded with its neighbours, so speech is fed whole."""
        is_speech = prompt[:start, 0] >= self.vocabulary.first_code_id
        return start - int(is_speech[::-1].cumprod().sum())

    def forward(self, rows: Tensor, attention: Attention, input_dropout: float = 0.0) -> Tensor:
        assert isinstance(attention, Gated)
        first = rows[..., 0]
        is_task = (first >= len(FIXED_MARKERS)) & (first < self.vocabulary.first_text_id)
        attention.open(first * is_task, (GATE_GAIN * self.gates).tanh())
        # Attention learns slowly what holds for a whole turn, so its manner also goes straight to the states.
        codes = self.codes_in(rows)
        features = self._features(codes)
        with torch.autocast(rows.device.type, enabled=False):
            sums = attention.sum_earlier(_with_count(features, codes))
        manner = ((_manner(sums) - self.usual_manner[0]) / self.usual_manner[1]).clamp(-MANNER_LIMIT, MANNER_LIMIT)
        embedded = self._embed_others(rows) + self.speech_embedding(features)
        return self._states(embedded, attention, input_dropout) + (manner * (sums[..., -1:] > 0)) @ self.from_manner

    @torch.no_grad()
    def get_used_to(self, turns: Sequence[Units]) -> None:
        """Before training: take these turns' manner as usual, unless earlier training relies on another."""
        if len(turns) > 1 and not self.from_manner.any():
            codes = (torch.from_numpy(units.astype(np.int64))[None].to(self.device) for units in turns)
            manners = _manner(torch.cat([_with_count(self._features(turn), turn).sum(dim=1) for turn in codes]))
            self.usual_manner = torch.stack([manners.mean(dim=0), manners.std(dim=0) + 1e-3])

    def text_logits(self, states: Tensor, expected: Tensor | None = None) -> Tensor:
        """A row that `expected` gives a piece for either copies that or, if it doubts the draft, writes its own."""
        pieces = self.backbone.get_output_embeddings()(states.to(self.backbone.dtype))[:, : self.vocabulary.text_size]
        logits = torch.cat([pieces, pieces[:, self.end_pieces].amax(dim=1, keepdim=True)], dim=1).float()
        logits.index_fill_(1, self.end_pieces, -torch.inf)
        if expected is None:
            return logits
        written, has_draft, place = logits.log_softmax(dim=1), expected[:, None] >= 0, expected.clamp(min=0)[:, None]
        drafted = written.gather(1, place)
        evidence = torch.cat([drafted, written.detach().amax(dim=1, keepdim=True)], dim=1).detach().clamp(min=-20)
        doubt = DOUBT + (torch.cat([self._normed(states), evidence], dim=1) * self.doubt).sum(dim=1, keepdim=True)
        # Scores need no normalising, so the copy's share is added to one column and the rest stay as they are.
        return written.scatter(1, place, torch.where(has_draft, torch.logaddexp(drafted, -doubt), drafted))

    def voice_named(self, voice: str | Units | None) -> str:
        """By its name, as the nearest to a prompt or, given neither, the default."""
        if voice is None or not len(voice):
            return self.talker.description.all_voices[0]
        return voice if isinstance(voice, str) else self.talker.nearest_voice(self.latents_of(voice))

    def latents_of(self, units: Units) -> Tensor:
        return self.talker.latents(torch.from_numpy(units.astype(np.int64)).to(self.device), self.codec_vectors)

    def talk(self, text: str, voice: str, state: Tensor | None, timing_noise: float, seed: int, most: int) -> Units:
        """At most `most` frames. `state` is the speech link's last, which only a learnt voice has."""
        manner = None if state is None else self._normed(state) @ self.to_talker
        spoken = self.talker.speak(text, voice, manner, timing_noise, seed)[:most]
        if not len(spoken):
            return np.zeros((0, self.vocabulary.streams), np.uint16)
        return self.talker.latents.quantize(spoken, self.codec_vectors).cpu().numpy().astype(np.uint16)

    def talk_loss(self, states: Tensor, talks: Sequence[Talk]) -> Tensor:
        """Summed over their frames, as the mean over the latents' axes."""
        manners = (self._normed(states) @ self.to_talker).float()
        if self.training:
            manners = manners * (torch.rand(len(talks), 1, device=self.device) >= STATE_DROPOUT)
        total = manners.new_zeros(())
        for voice in dict.fromkeys(talk.voice for talk in talks):
            chosen = [number for number, talk in enumerate(talks) if talk.voice == voice]
            speeches = [self.latents_of(talks[number].units) for number in chosen]
            texts = [talks[number].text for number in chosen]
            total = total + self.talker.loss(voice, texts, speeches, manners[chosen])
        return total / latents.WIDTH

    def _normed(self, states: Tensor) -> Tensor:
        """Small, for every one of its axes moves the sum in each step of training."""
        return layer_norm(states, states.shape[-1:]) * (4 / self.width**0.5)

    def _start_speech(self, codebooks: Codebooks, scale: Tensor) -> None:
        self.speech_embedding.weight.normal_(std=float(scale) / self.speech_embedding.in_features**0.5)

    def _features(self, codes: Tensor) -> Tensor:
        """Of each frame: its latents, and what the aligner hears around it, with prosody last. Zero elsewhere."""
        features = torch.zeros(*codes.shape[:2], self.speech_embedding.in_features, device=codes.device)
        if codes.shape[1] == 1 or not (is_speech := codes[..., 0] >= 0).any():  # a single row is a step of text
            return features
        frames = self.talker.latents(codes[is_speech], self.codec_vectors)
        heard = self.talker.aligner(frames, (~is_speech).flatten().cumsum(dim=0)[is_speech.flatten()])
        return features.index_put((is_speech,), torch.cat([frames, heard.states, heard.prosody], dim=1).float())


def _with_count(features: Tensor, codes: Tensor) -> Tensor:
    return torch.cat([features[..., -PROSODY:], (codes[..., :1] >= 0).float()], dim=2)


def _manner(sums: Tensor) -> Tensor:
    """From the sums of `_with_count`: the mean prosody, and the log of the length."""
    frames = sums[..., -1:].clamp(min=1)
    return torch.cat([sums[..., :-1] / frames, frames.log()], dim=-1)
