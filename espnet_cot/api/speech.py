"""What `speak` and `respond` give."""

from dataclasses import dataclass, field
from pathlib import Path

from espnet_cot.data.audio import Samples, write_wav


@dataclass(frozen=True)
class Speech:
    samples: Samples
    sample_rate: int
    truncated: bool = False  # it reached decode.max_speech_seconds

    def save(self, path: str | Path) -> None:
        write_wav(Path(path), self.samples, self.sample_rate)


@dataclass(frozen=True)
class Response:
    """A part that the model's chain does not produce is None. Times run from the call, in seconds."""

    transcript: str | None
    reply: str | None
    audio: Speech | None
    texts: dict[str, str]  # every text of the chain, by field
    truncated: bool  # a text or the speech reached its length limit
    first_audio_seconds: float | None
    total_seconds: float
    # These two are of a conversation's turn.
    link_seconds: dict[str, float] = field(default_factory=dict)  # by target; the first holds the encoding
    history_cut: int = 0  # text pieces of the last turns that did not fit the history's budget

    @classmethod
    def of(cls, texts: dict[str, str], audio: Speech | None, truncated: bool, seconds: float) -> "Response":
        """Of a reply whose audio came all at once."""
        first_audio = seconds if audio else None
        return cls(texts.get("transcript"), texts.get("reply"), audio, texts, truncated, first_audio, seconds)
