"""From symbols to latents, all frames at once: first each symbol's length, then the pitch, then the sound."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, mse_loss

from espnet_cot.models.talker.latents import AXES, WIDTH
from espnet_cot.models.talker.layers import Stack, owners_of
from espnet_cot.models.talker.settings import STEPS_A_FRAME, Shape
from espnet_cot.text.phonemes import GAP, PAUSES, SYMBOL_IDS, SYMBOLS

STEP_WIDTH = 96
FAR = 40  # symbols from a pause; those beyond are all alike
PITCH_WAVES = 8
SEMANTIC_SCALE = 0.55
LOSS_WEIGHTS = {"latents": 0.5, "pitch": 1.0, "lengths": 1.0}


def scaled_pitch(log_hertz: Tensor) -> Tensor:
    return (log_hertz - 5) * 4  # voices then lie within about 2 of zero


@dataclass(frozen=True)
class Script:
    """Several texts, end to end."""

    symbols: list[list[int]]
    voices: Tensor  # [texts, encoder width]
    states: Tensor | float = 0.0  # the same: whatever else is known of how each sounds. It has no say in the timing.

    @property
    def manner(self) -> Tensor:
        return self.voices + self.states


class Timed(NamedTuple):
    """What a script should come out as."""

    lengths: Tensor  # [symbols], in steps; those of a text fill whole frames
    paces: Tensor  # [texts]
    pitch: Tensor  # [frames, STEPS_A_FRAME]
    latents: Tensor  # [frames, WIDTH]


class Synthesizer(nn.Module):
    def __init__(self, shape: Shape, voices: int) -> None:
        super().__init__()
        width, frame = shape.encoder.width, STEPS_A_FRAME * STEP_WIDTH
        self.voices = nn.Embedding(voices, width)
        self.symbols = nn.Embedding(len(SYMBOLS) + len(PAUSES) + 2 * (FAR + 1), width)
        nn.init.normal_(self.symbols.weight[len(SYMBOLS) :], std=0.1)
        self.encoder, self.prosody, self.decoder = Stack(shape.encoder), Stack(shape.prosody), Stack(shape.decoder)
        self.to_length = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))
        self.to_steps, self.from_place = nn.Linear(width, 2 * STEP_WIDTH), nn.Linear(4, STEP_WIDTH)
        self.to_prosody = nn.Linear(frame + width, shape.prosody.width)
        self.to_pitch = nn.Linear(shape.prosody.width, STEPS_A_FRAME)
        self.to_decoder = nn.Linear(frame + width + STEPS_A_FRAME * (2 * PITCH_WAVES + 1), shape.decoder.width)
        self.to_latents = nn.Linear(shape.decoder.width, WIDTH)

    def losses(self, script: Script, truth: Timed) -> dict[str, Tensor]:
        """Sums. Each stage is given the truth of the one before."""
        states, owners = self._encode(script)
        frames, frame_owners = self._frames(states, owners, truth.lengths, script.manner)
        wanted = (truth.lengths / truth.paces[owners]).log().float()
        # The semantic vector is one code, and so mostly the noise of quantizing.
        axes = torch.where(torch.arange(WIDTH, device=owners.device) < AXES[0], SEMANTIC_SCALE, 1.0)
        found = {
            "latents": (axes * self._latents(frames, frame_owners, truth.pitch), axes * truth.latents),
            "pitch": (self._pitch(frames, frame_owners), truth.pitch),
            "lengths": (self.to_length(states)[:, 0], wanted),
        }
        return {
            name: LOSS_WEIGHTS[name] * mse_loss(guess.float(), true, reduction="sum")
            for name, (guess, true) in found.items()
        }

    def speak(self, script: Script, paces: Tensor) -> Tensor:
        """One text, and what scales each of its symbols' lengths -> latents [frames, WIDTH]"""
        states, owners = self._encode(script)
        lengths = self.to_length(states)[:, 0].exp().double() * paces
        lengths[-1] += -lengths.sum() % STEPS_A_FRAME
        frames, frame_owners = self._frames(states, owners, lengths, script.manner)
        return self._latents(frames, frame_owners, self._pitch(frames, frame_owners))

    def _encode(self, script: Script) -> tuple[Tensor, Tensor]:
        device = script.voices.device
        ids = torch.from_numpy(np.concatenate([_in_phrase(np.array(symbols)) for symbols in script.symbols])).to(device)
        owners = owners_of(list(map(len, script.symbols)), device)
        return self.encoder(self.symbols(ids).sum(dim=1) + script.voices[owners], owners), owners

    def _frames(self, states: Tensor, owners: Tensor, lengths: Tensor, manner: Tensor) -> tuple[Tensor, Tensor]:
        """Each step is its symbol's state, as it stands at that point of the symbol. Steps are stacked into frames."""
        ends = lengths.cumsum(dim=0)
        times = torch.arange(round(float(ends[-1])), device=ends.device) + 0.5
        symbol = torch.searchsorted(ends, times.double())
        left, length = (ends[symbol] - times).float(), lengths[symbol].float()
        place = torch.stack([left / length, length.log(), (left / 2).tanh(), ((length - left) / 2).tanh()], dim=1)
        at_start, at_end = self.to_steps(states).float().index_select(0, symbol).chunk(2, dim=1)
        steps = gelu(at_end.lerp(at_start, place[:, :1]) + self.from_place(place))
        frame_owners = owners[symbol[::STEPS_A_FRAME]]
        return torch.cat([steps.view(len(frame_owners), -1), manner[frame_owners]], dim=1), frame_owners

    def _pitch(self, frames: Tensor, owners: Tensor) -> Tensor:
        return self.to_pitch(self.prosody(self.to_prosody(frames), owners))

    def _latents(self, frames: Tensor, owners: Tensor, pitch: Tensor) -> Tensor:
        # A codec's vectors follow each harmonic, and so change far more quickly than the pitch does.
        waves = (pitch[..., None] * 1.5 ** torch.arange(PITCH_WAVES, device=pitch.device)).flatten(1)
        inputs = torch.cat([frames, pitch, waves.sin(), waves.cos()], dim=1)
        return self.to_latents(self.decoder(self.to_decoder(inputs), owners))


def _in_phrase(symbols: np.ndarray) -> np.ndarray:
    """Rows of the symbol table: each symbol, the pause that ends its phrase, and how far it is from either end."""
    places = np.arange(len(symbols))
    pauses = np.union1d(np.flatnonzero((symbols < len(PAUSES)) & (symbols != SYMBOL_IDS[GAP])), places[[0, -1]])
    after, before = pauses[pauses.searchsorted(places)], pauses[pauses.searchsorted(places, "right") - 1]
    columns = [symbols, symbols[after], (after - places).clip(max=FAR), (places - before).clip(max=FAR)]
    return np.stack(columns, axis=1) + np.cumsum([0, len(SYMBOLS), len(PAUSES), FAR + 1])
