"""What `speak` gives."""

from dataclasses import dataclass
from pathlib import Path

from espnet_cot.data.audio import Samples, write_wav


@dataclass(frozen=True)
class Speech:
    samples: Samples
    sample_rate: int
    truncated: bool = False  # it reached decode.max_speech_seconds

    def save(self, path: str | Path) -> None:
        write_wav(Path(path), self.samples, self.sample_rate)
