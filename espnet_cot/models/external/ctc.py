"""A CTC model: quick on short clips, and with no language model to hide a slip."""

from collections.abc import Sequence

from transformers import AutoModelForCTC, AutoProcessor

from espnet_cot.accel.devices import map_clips
from espnet_cot.accel.speedups import for_inference
from espnet_cot.data.audio import LONGEST_ATTENDED, Samples, speech_pieces
from espnet_cot.data.speech_detection import has_speech
from espnet_cot.files.pretrained import load_pretrained


class CtcRecogniser:
    SHORTEST_SECONDS = 0.1  # shorter clips hold no word, and less than the convolutions need

    def __init__(self, name: str, device: str) -> None:
        model = load_pretrained(AutoModelForCTC, name)
        self._model, self._device = for_inference(model.to(device)), device
        self._processor = load_pretrained(AutoProcessor, name)
        self.sample_rate: int = self._processor.feature_extractor.sampling_rate

    def hear(self, clips: Sequence[Samples]) -> list[str]:
        paths = map_clips(self._best_paths, clips, self._device)
        return [" ".join(map(self._processor.decode, clip_paths)) for clip_paths in paths]

    def _best_paths(self, clip: Samples) -> list[list[int]]:
        rate = self.sample_rate
        pieces = (part for part in speech_pieces(clip, rate, LONGEST_ATTENDED) if has_speech(part, rate))
        return [self._best_path(piece) for piece in pieces if len(piece) >= self.SHORTEST_SECONDS * rate]

    def _best_path(self, clip: Samples) -> list[int]:
        inputs = self._processor(audio=clip, sampling_rate=self.sample_rate, return_tensors="pt").to(self._device)
        return self._model(**inputs).logits[0].argmax(dim=1).tolist()
