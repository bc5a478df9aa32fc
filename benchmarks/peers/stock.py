"""transformers and openai-whisper, used as their documentation shows."""

import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from benchmarks.peers import workload
from benchmarks.peers.workload import DEVICE, Measured, Replies
from espnet_cot.data.audio import Samples, resample
from espnet_cot.units.store import Units


class Mimi:
    """A clip at a time: on a CPU, a padded batch is slower."""

    def __init__(self) -> None:
        self._model = transformers.MimiModel.from_pretrained(workload.MIMI).to(DEVICE)

    @torch.inference_mode()
    def encode(self, clips: list[Samples]) -> list[Units]:
        waves = (torch.from_numpy(clip).to(DEVICE)[None, None] for clip in clips)
        encoded = (self._model.encode(wave, num_quantizers=workload.STREAMS) for wave in waves)
        return [each.audio_codes[0].T.cpu().numpy() for each in encoded]

    @torch.inference_mode()
    def speak(self, codes: Tensor) -> Samples:
        wave = self._model.decode(codes.T[None]).audio_values.flatten().cpu().numpy()
        return resample(wave, workload.MIMI_RATE, workload.WHISPER_RATE)


class Whisper:
    def __init__(self, name: str) -> None:
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(name).to(DEVICE)
        self._processor = transformers.AutoProcessor.from_pretrained(name)

    @torch.inference_mode()
    def hear(self, clip: Samples, **options: Any) -> str:
        inputs = self._processor(audio=clip, sampling_rate=workload.WHISPER_RATE, return_tensors="pt").to(DEVICE)
        pieces = self._model.generate(**inputs, language="en", task="transcribe", **options)
        return self._processor.decode(pieces[0], skip_special_tokens=True).strip()


def tokenize(folder: Path) -> Measured:
    return workload.encoding(Mimi().encode, folder)


def score(replies: Replies) -> Measured:
    judge = Whisper(workload.JUDGE)
    return workload.scoring(lambda clips: list(map(judge.hear, clips)), replies)


def score_with_openai_whisper(replies: Replies) -> Measured:
    import whisper

    from tests.pretrained import save_openai_whisper

    with tempfile.TemporaryDirectory() as folder:  # the very weights that the others have
        model = whisper.load_model(save_openai_whisper(Path(folder) / "judge.pt", workload.JUDGE), DEVICE)
    options = {"language": "en", "temperature": 0.0, "fp16": False, "without_timestamps": True}
    return workload.scoring(lambda clips: [model.transcribe(c, **options)["text"].strip() for c in clips], replies)
