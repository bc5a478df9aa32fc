"""What `speak` and `respond` give."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.data.audio import Samples, write_wav
from espnet_cot.models.speechlm.decoding.cleanup import was_cut
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.scoring.endings import is_too_short, sounding_seconds

if TYPE_CHECKING:
    from espnet_cot.models.speechlm.decoding.decoder import Text


@dataclass(frozen=True)
class Speech:
    samples: Samples
    sample_rate: int
    truncated: bool = False  # it reached decode.max_speech_seconds
    unfinished: bool = False  # it stops before its text does

    def checked_against(self, text: str | None) -> "Speech":
        too_short = is_too_short(text or "", sounding_seconds(self.samples, self.sample_rate))
        return replace(self, unfinished=self.unfinished or too_short)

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
    uncut: dict[str, str] = field(default_factory=dict)  # each text that clean-up cut, as it was written
    # These two are of a conversation's turn.
    link_seconds: dict[str, float] = field(default_factory=dict)  # by target; the first holds the encoding
    history_cut: int = 0  # text pieces of the last turns that did not fit the history's budget

    @property
    def unfinished(self) -> bool:
        """The speech stops before the reply does."""
        return bool(self.audio and self.audio.unfinished)

    @classmethod
    def of(
        cls,
        given: Mapping[str, str],
        written: Mapping[str, "Text"],
        audio: Speech | None,
        truncated: bool,
        seconds: float,
    ) -> "Response":
        """Of a reply whose audio came all at once."""
        texts = {**given, **{name: text.cleaned for name, text in written.items()}}
        uncut = {name: text.raw for name, text in written.items() if was_cut(text.raw, text.cleaned)}
        first_audio = seconds if audio else None
        return cls(texts.get(TRANSCRIPT), texts.get(REPLY), audio, texts, truncated, first_audio, seconds, uncut)
