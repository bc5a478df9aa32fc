"""A joint model at work on input of any length: cut into pieces that it can take, batched by length, and joined."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from espnet_cot.data.audio import Samples, level, speech_pieces
from espnet_cot.data.speech_detection import has_speech
from espnet_cot.models.joint import refinement
from espnet_cot.models.joint.alignment import Floats
from espnet_cot.models.joint.alphabet import text_pieces
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.models.joint.settings import DecodeSettings

Result = TypeVar("Result")

PADDING = 1.25  # a batch's longest piece, to its shortest


class Runner:
    def __init__(self, folder: Path, settings: DecodeSettings, device: str) -> None:
        self.bundle, self._settings = JointBundle.load(folder, device), settings
        self._log_mel, self.sample_rate = LogMel(self.bundle.description.mel), self.bundle.description.mel.rate
        self.passes = self.bundle.description.passes(settings)

    def hear(self, clips: Sequence[Samples], *, detect_speech: bool = True) -> list[str]:
        """Of any audio, where `transcribe` trusts a corpus that its utterances are speech."""
        return self.transcribe(clips, self.passes["stt"], detect_speech=detect_speech)[-1]

    def transcribe(self, clips: Sequence[Samples], passes: int, *, detect_speech: bool = False) -> list[list[str]]:
        """The transcripts after each pass. Silence gives an empty one."""
        description, rate = self.bundle.description, self.sample_rate
        longest = description.longest_frames * description.mel.hop / rate
        pieces = [
            [
                self._log_mel(level(part, rate))
                for part in speech_pieces(clip, rate, longest)
                if not detect_speech or has_speech(part, rate)
            ]
            for clip in clips
        ]
        mels, thresholds = [mel for parts in pieces for mel in parts], self._settings.thresholds[: passes - 1]

        def run(batch: list[int]) -> Iterator[list[str]]:
            return refinement.transcribe(self.bundle, [mels[number] for number in batch], thresholds)

        return [[" ".join(filter(None, parts)) for parts in one] for one in self._in_batches(pieces, passes, run)]

    def speak(self, texts: Sequence[str], prompts: Sequence[Floats | None], passes: int) -> list[list[Floats]]:
        """The log-mel after each pass. Every character must be known; a text with none gives no frame."""
        description, settings = self.bundle.description, self._settings
        pieces = [text_pieces(text, description.longest_text) for text in texts]
        prompted = [(piece, prompt) for parts, prompt in zip(pieces, prompts, strict=True) for piece in parts]

        def run(batch: list[int]) -> Iterator[list[Floats]]:
            own_texts, own_prompts = zip(*(prompted[number] for number in batch), strict=True)
            return refinement.speak(
                self.bundle, own_texts, own_prompts, settings.unmasked[: passes - 1], settings.length_scale
            )

        nothing = np.zeros((0, description.mel.bins), np.float32)
        return [[np.concatenate([nothing, *parts]) for parts in one] for one in self._in_batches(pieces, passes, run)]

    def prompt(self, clip: Samples | None) -> Floats | None:
        """A voice prompt's log-mel, or the default one's. None, for a model that was trained with no prompts."""
        if not self.bundle.description.prompted:
            return None
        return self.bundle.voice if clip is None else self._log_mel(level(clip, self.sample_rate))

    def _in_batches(
        self,
        pieces: Sequence[Sequence[str | Floats]],
        passes: int,
        run: Callable[[list[int]], Iterator[list[Result]]],
    ) -> list[list[list[Result]]]:
        """By pass, input and piece. `run` gets the numbers of pieces, counted through all inputs."""
        lengths = [len(piece) for parts in pieces for piece in parts]
        batches: list[list[int]] = []
        for number in sorted(range(len(lengths)), key=lengths.__getitem__):
            last = batches[-1] if batches else None
            if last and len(last) < self._settings.batch_size and lengths[number] <= PADDING * lengths[last[0]]:
                last.append(number)
            else:
                batches.append([number])
        done: list[dict[int, Result]] = [{} for _ in range(passes)]
        for batch in batches:
            for of_pass, results in zip(done, run(batch), strict=True):
                of_pass.update(zip(batch, results, strict=True))
        ends = np.cumsum([len(parts) for parts in pieces]).tolist()
        spans = [range(end - len(parts), end) for parts, end in zip(pieces, ends, strict=True)]
        return [[[of_pass[number] for number in span] for span in spans] for of_pass in done]
