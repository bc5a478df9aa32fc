"""The talker whole: its parts, its voices, and its folder."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from espnet_cot.models.talker.aligner import Aligner, best_lengths
from espnet_cot.models.talker.latents import AXES, Latents
from espnet_cot.models.talker.layers import owners_of
from espnet_cot.models.talker.settings import STEPS_A_FRAME, WEIGHTS, TalkerDescription
from espnet_cot.models.talker.speller import Speller
from espnet_cot.models.talker.synthesizer import Script, Synthesizer, Timed
from espnet_cot.text.phonemes import SYMBOL_IDS, symbols_of
from espnet_cot.text.spoken import spoken_form

PACE = 1.2  # of the voices that it was made with, whose lessons were about this slow

PITCH_WEIGHT = 2.0  # in a signature


class LearntVoice(nn.Module):
    """A copy of the synthesizer, so that learning one voice changes no other. It learns sound and pitch.

    Its timing stays that of the voice that it starts from: the aligner's lengths are rough, and their mean is rushed.
    """

    rate_scale = 0.15  # of the learning rate; at the adapters' own, a narrow corpus would be all that it can say
    signature: Tensor
    pace: Tensor

    def __init__(self, synthesizer: Synthesizer, row: int, signature: Tensor, pace: float) -> None:
        super().__init__()
        self.synthesizer = trainable = copy.deepcopy(synthesizer).requires_grad_()
        trainable.voices = nn.Embedding.from_pretrained(synthesizer.voices.weight[[row]].detach())
        for timing in (trainable.symbols, trainable.encoder, trainable.to_length):
            timing.requires_grad_(False)
        self.register_buffer("signature", signature.clone())
        self.register_buffer("pace", torch.tensor(pace))


class Talker(nn.Module):
    signatures: Tensor  # of each voice that it was made with

    def __init__(self, description: TalkerDescription) -> None:
        super().__init__()
        self.description, shape = description, description.shape
        self.speller, self.aligner, self.latents = Speller(shape.speller), Aligner(shape.aligner), Latents()
        self.synthesizer = Synthesizer(shape, len(description.voices))
        self.register_buffer("signatures", torch.zeros(len(description.voices), AXES[1] + 1))
        self.requires_grad_(False)
        self.learnt = nn.ModuleList(
            LearntVoice(self.synthesizer, 0, self.signatures[0], PACE) for _ in description.learnt
        )

    def train(self, mode: bool = True) -> "Talker":
        """Only learnt voices are ever trained here."""
        super().train(False)
        self.learnt.train(mode)
        return self

    def symbols(self, text: str) -> list[int]:
        return [SYMBOL_IDS[symbol] for symbol in symbols_of(spoken_form(text), self.speller.guess)]

    def speak(self, text: str, voice: str, state: Tensor | None, spread: float = 0, seed: int = 0) -> Tensor:
        """Latents [frames, width]. A learnt voice also takes `state`; `spread` varies the symbols' lengths."""
        synthesizer, manner, pace = self._voice(voice)
        if not (symbols := self.symbols(text)):
            return manner.new_zeros(0, self.latents.axes.shape[1])
        paces = pace * np.exp(spread * np.random.default_rng(seed).standard_normal(len(symbols)))
        script = Script([symbols], manner[None], 0.0 if state is None else state[None])
        return synthesizer.speak(script, torch.from_numpy(paces).to(manner.device))

    def loss(self, voice: str, texts: Sequence[str], speeches: Sequence[Tensor], states: Tensor) -> Tensor:
        """Summed over the frames of `speeches`, which are latents. Lengths and pitch are as the aligner hears them."""
        synthesizer, manner, pace = self._voice(voice)
        with torch.no_grad():
            scripts, sizes = list(map(self.symbols, texts)), list(map(len, speeches))
            heard = self.aligner(torch.cat(list(speeches)), owners_of(sizes, manner.device))
        scores, pitches = heard.symbols.cpu().split([STEPS_A_FRAME * size for size in sizes]), heard.pitch.split(sizes)
        # A text that has more symbols than its speech has steps was not what was said.
        if not (kept := [n for n, symbols in enumerate(scripts) if 0 < len(symbols) <= len(scores[n])]):
            return states.sum() * 0
        lengths = torch.cat([best_lengths(scores[n][:, scripts[n]].numpy()) for n in kept]).to(manner.device)
        pitch, latents = (torch.cat([column[n] for n in kept]) for column in (pitches, speeches))
        truth = Timed(lengths, lengths.new_full((len(kept),), pace), pitch, latents)
        losses = synthesizer.losses(
            Script([scripts[n] for n in kept], manner.expand(len(kept), -1), states[kept]), truth
        )
        return losses["latents"] + losses["pitch"]

    def signature(self, latents: Tensor) -> Tensor:
        """Of a voice, from some of its speech: the mean of its acoustic latents and its median pitch."""
        pitch = self.aligner(latents, owners_of([len(latents)], latents.device)).pitch.median()
        return torch.cat([latents[:, AXES[0] :].mean(dim=0), PITCH_WEIGHT * pitch[None]])

    def nearest_voice(self, latents: Tensor) -> str:
        signature, described = self.signature(latents), self.description
        known = dict(zip(described.voices, self.signatures, strict=True))
        known |= {
            name: voice.get_buffer("signature") for name, voice in zip(described.learnt, self.learnt, strict=True)
        }
        return min(known, key=lambda name: float((known[name] - signature).norm()))

    def add_voice(self, name: str, latents: Tensor) -> None:
        """It starts as the voice of its name or, if there is none, as the one nearest to this speech."""
        if name in self.description.learnt:
            return
        like = name if name in self.description.voices else self.nearest_voice(latents)
        synthesizer, _, pace = self._voice(like)
        row = 0 if like in self.description.learnt else self.description.voices.index(like)
        self.learnt.insert(0, LearntVoice(synthesizer, row, self.signature(latents), pace))
        self.description = self.description.model_copy(update={"learnt": [name, *self.description.learnt]})

    def save(self, folder: Path) -> None:
        """The networks in half precision, which changes nothing that can be heard."""
        self.description.write(folder)
        halved = {name: weight.detach().half() for name, weight in self.named_parameters()}
        save_file({name: each.contiguous() for name, each in (self.state_dict() | halved).items()}, folder / WEIGHTS)

    def load_weights(self, folder: Path) -> None:
        self.load_state_dict(load_file(folder / WEIGHTS))

    def _voice(self, name: str) -> tuple[Synthesizer, Tensor, float]:
        if name in self.description.learnt:
            voice = self.learnt[self.description.learnt.index(name)]
            assert isinstance(voice, LearntVoice)
            return voice.synthesizer, voice.synthesizer.voices.weight[0], float(voice.pace)
        return self.synthesizer, self.synthesizer.voices.weight[self.description.voices.index(name)], PACE
