"""The judge, which hears no clip twice, and Piper's voices."""

import csv
import hashlib
import shelve
from functools import cached_property
from pathlib import Path

from espnet_cot.data.audio import Samples, read_wav, resample, write_wav
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.models.external.piper import SeededVoice
from espnet_cot.models.external.whisper import RATE, Whisper, spellings_of
from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics

BATCH = 16


class Judge:
    def __init__(self, name: str, work: Path) -> None:
        self._name, self._heard = name, work / f"heard.{fingerprint(name)}"
        self.metrics = TextMetrics(None, SpokenNormaliser(spellings_of(name, "transformers")))

    def hear(self, clips: list[Samples], rate: int) -> list[str]:
        keys = [hashlib.sha256(clip.tobytes()).hexdigest() for clip in clips]
        with shelve.open(self._heard) as heard:
            new = sorted((n for n, key in enumerate(keys) if key not in heard), key=lambda n: len(clips[n]))
            for batch in (new[start : start + BATCH] for start in range(0, len(new), BATCH)):
                texts = self._whisper.hear([resample(clips[n], rate, RATE) for n in batch])
                heard.update(zip((keys[n] for n in batch), texts, strict=True))
            return [heard[key] for key in keys]

    @cached_property
    def _whisper(self) -> Whisper:
        return Whisper(self._name, "cpu", "auto")


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def said_by_piper(voice: str, texts: list[str], rate: int, work: Path) -> list[Samples]:
    """As Piper itself reads them, through espeak and at its own settings. `voice` is such as en_US-john-medium."""
    paths = [work / "piper" / f"{fingerprint(voice, text)}.wav" for text in texts]
    if new := [(text, path) for text, path in zip(texts, paths, strict=True) if not path.is_file()]:
        piper = SeededVoice(f"rhasspy/piper-voices/en/{voice.replace('-', '/')}/{voice}.onnx", 1, 1)
        for (_, path), clip in zip(new, piper.decode([(text, 0) for text, _ in new]), strict=True):
            write_wav(path, 0.8 * clip, piper.sample_rate)
    return [read_wav(path, rate) for path in paths]
