"""The network: a text stream and a speech stream, fused, then one Conformer with a CTC head and a log-mel head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn
from torch.nn import functional

from espnet_cot.models.joint.alignment import Aligned, Floats
from espnet_cot.models.joint.alphabet import Symbols
from espnet_cot.models.joint.conformer import Conformer
from espnet_cot.models.joint.settings import NetworkSettings


@dataclass(frozen=True)
class Row:
    """One input. A stream that is None is wholly masked."""

    frames: int
    mel: Floats | None = None  # [frames * stack, bins], normalised, and zero where it is masked
    text: Aligned | None = None
    voice: Tensor | None = None  # [width]


class JointNetwork(nn.Module):
    mel_mean: Tensor
    mel_scale: Tensor

    def __init__(self, settings: NetworkSettings, bins: int, alphabet_size: int) -> None:
        super().__init__()
        self.stack, self.bins, self._width = settings.stack, bins, (width := settings.width)
        self.register_buffer("mel_mean", torch.zeros(bins))
        self.register_buffer("mel_scale", torch.ones(bins))
        self.speech = SpeechEncoder(settings, bins)
        self.text = TextEncoder(settings, width, alphabet_size + 1)
        self.absent = nn.Parameter(torch.randn(2, width))  # a wholly masked speech stream, and text stream
        self.concatenated = nn.Linear(2 * width, width) if settings.fusion == "concatenate" else None
        self.voice_frames = nn.Sequential(nn.Linear(bins, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.voice_out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.conformer = Conformer(settings.layers, width, settings)
        self.ctc_head = nn.Linear(width, alphabet_size)
        self.mel_head = nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, self.stack * bins))
        self.duration_text = TextEncoder(settings, width // 2, alphabet_size)
        self.duration_voice, self.duration_head = nn.Linear(width, width // 2), nn.Linear(width // 2, 1)

    def forward(self, rows: Sequence[Row]) -> Tensor:
        """[rows, frames, width]"""
        real = self.real([row.frames for row in rows])
        speech, text = (absent.expand(*real.shape, -1).clone() for absent in self.absent)
        if heard := {number: row.mel for number, row in enumerate(rows) if row.mel is not None}:
            speech[[*heard]] = self.speech(self.padded([*heard.values()], real.shape[1] * self.stack), real[[*heard]])
        if read := {number: row.text for number, row in enumerate(rows) if row.text is not None}:
            text[[*read]] = self._text_stream([*read.values()], real.shape[1])
        fused = speech + text if self.concatenated is None else self.concatenated(torch.cat([speech, text], dim=2))
        return self.conformer(fused + self._stacked([row.voice for row in rows])[:, None], real)

    def log_probs(self, states: Tensor) -> Tensor:
        return self.ctc_head(states).float().log_softmax(dim=2)

    def mel(self, states: Tensor) -> Tensor:
        """[rows, frames * stack, bins], normalised."""
        return self.mel_head(states).float().reshape(len(states), -1, self.bins)

    def voices(self, prompts: Sequence[Floats | None]) -> list[Tensor | None]:
        """A vector for each prompt's normalised log-mel."""
        if not (given := [prompt for prompt in prompts if prompt is not None]):
            return [None] * len(prompts)
        frames = self.voice_frames(torch.from_numpy(np.concatenate(given)).to(self.absent.device))
        means = [prompt_rows.mean(dim=0) for prompt_rows in frames.split([len(prompt) for prompt in given])]
        vectors = iter(self.voice_out(torch.stack(means)).float())
        return [None if prompt is None else next(vectors) for prompt in prompts]

    def log_durations(self, texts: Sequence[Symbols], voices: Sequence[Tensor | None]) -> Tensor:
        """[texts, symbols]: the log of each symbol's expected count of frames."""
        real, style = self.real([len(text) for text in texts]), self.duration_voice(self._stacked(voices))
        return self.duration_head(self.duration_text(self.padded(texts), real, style[:, None])).float()[..., 0]

    def padded(self, arrays: Sequence[npt.NDArray[np.generic]], length: int | None = None) -> Tensor:
        batch = np.zeros((len(arrays), length or max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
        for row, array in zip(batch, arrays, strict=True):
            row[: len(array)] = array
        return torch.from_numpy(batch).to(self.absent.device)

    def real(self, lengths: Sequence[int]) -> Tensor:
        """[rows, longest], false for padding."""
        return torch.from_numpy(np.arange(max(lengths)) < np.c_[lengths]).to(self.absent.device)

    def _text_stream(self, texts: Sequence[Aligned], frames: int) -> Tensor:
        """Each symbol's state, repeated by its count."""
        symbols = [text.symbols for text in texts]
        states = self.text(self.padded(symbols), self.real([len(text) for text in symbols]))
        owners = self.padded([np.repeat(np.arange(len(text.counts)), text.counts) for text in texts], frames)
        return states.float().gather(1, owners[..., None].expand(-1, -1, self._width))

    def _stacked(self, voices: Sequence[Tensor | None]) -> Tensor:
        nobody = self.absent.new_zeros(self._width)
        return torch.stack([nobody if voice is None else voice for voice in voices])


class SpeechEncoder(nn.Module):
    """Two convolutions, which treat a formant alike wherever a speaker has it, then a projection."""

    def __init__(self, settings: NetworkSettings, bins: int) -> None:
        super().__init__()
        channels, self._late_stride = settings.channels, 2 if settings.stack == 4 else 1
        self.first, self.second = (
            nn.Conv2d(inputs, channels, (stride + 2, 3), stride=(stride, 2), padding=1)
            for inputs, stride in ((1, settings.stack // self._late_stride), (channels, self._late_stride))
        )
        self.out = nn.Sequential(nn.Linear(channels * -(-bins // 4), settings.width), nn.LayerNorm(settings.width))

    def forward(self, mel: Tensor, real: Tensor) -> Tensor:
        maps = functional.relu(self.first(mel[..., None].permute(0, 3, 1, 2)))  # channels last
        maps = functional.relu(self.second(maps * real.repeat_interleave(self._late_stride, dim=1)[:, None, :, None]))
        return self.out(maps.permute(0, 2, 3, 1).flatten(2)).float()


class TextEncoder(nn.Module):
    """It ends in a layer norm, as every Conformer does."""

    def __init__(self, settings: NetworkSettings, width: int, symbols: int) -> None:
        super().__init__()
        self.embedding, self.conformer = nn.Embedding(symbols, width), Conformer(settings.text_layers, width, settings)

    def forward(self, symbols: Tensor, real: Tensor, style: Tensor | float = 0.0) -> Tensor:
        return self.conformer(self.embedding(symbols) + style, real)
