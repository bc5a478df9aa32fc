"""Whisper, the judge of generated speech and the transcriber of calls that have no transcript."""

from collections.abc import Sequence

import torch
from transformers import AutoProcessor, AutoTokenizer, WhisperForConditionalGeneration

from espnet_cot.data.audio import Samples, is_silent
from espnet_cot.pretrained import load_pretrained


class Whisper:
    # Whisper can loop for hundreds of pieces on noise. Nobody speaks this fast.
    PIECES_PER_SECOND = 12

    def __init__(self, name: str, device: str) -> None:
        self._model = load_pretrained(WhisperForConditionalGeneration, name, dtype=torch.float32).to(device)
        self._processor, self._device = load_pretrained(AutoProcessor, name), device
        self._features = self._processor.feature_extractor
        self.sample_rate: int = self._features.sampling_rate
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        self._prompt = {"language": "en", "task": "transcribe"} if multilingual else {}

    def hear(self, clips: Sequence[Samples]) -> list[str]:
        """Silence is heard as nothing, where Whisper would make words up. Audio over 30 s is heard whole."""
        heard = [""] * len(clips)
        audible = [index for index, clip in enumerate(clips) if not is_silent(clip, self.sample_rate)]
        short = [index for index in audible if len(clips[index]) <= self._features.n_samples]
        for batch in ([short] if short else []) + [[index] for index in audible if index not in short]:
            for index, text in zip(batch, self._transcribe([clips[index] for index in batch]), strict=True):
                heard[index] = text.strip()
        return heard

    def _transcribe(self, clips: list[Samples]) -> list[str]:
        long_form = len(clips[0]) > self._features.n_samples
        inputs = self._features(
            clips,
            sampling_rate=self.sample_rate,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if long_form else "max_length",
        ).to(self._device)
        limits = [16 + self.PIECES_PER_SECOND * len(clip) // self.sample_rate for clip in clips]
        options = {"return_timestamps": True} if long_form else {"max_new_tokens": max(limits)}
        with torch.inference_mode():
            pieces = self._model.generate(**inputs, **self._prompt, **options)
        return [
            self._processor.decode(row[:limit], skip_special_tokens=True)
            for row, limit in zip(pieces, limits, strict=True)
        ]


def spellings_of(name: str) -> dict[str, str]:
    """The British and American spellings that Whisper's normaliser equates."""
    return load_pretrained(AutoTokenizer, name).english_spelling_normalizer or {}
