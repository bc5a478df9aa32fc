"""Best-of-N: turn speech samples into audio, and pick the one that a CTC model understands best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from espnet_cot.data.audio import Samples, resample
from espnet_cot.recognisers.ctc import CtcRecogniser
from espnet_cot.scoring.metrics import TextMetrics
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import SpeechTokenizer


@dataclass
class Selection:
    audio: list[Samples] = field(default_factory=list)  # of the samples that had to be heard, from the first on
    heard: list[str] = field(default_factory=list)
    chosen: int = 0


class Selector:
    def __init__(self, tokenizer: SpeechTokenizer, model: str, device: str) -> None:
        self._tokenizer, self._model, self._device = tokenizer, model, device
        self._metrics = TextMetrics()

    @cached_property
    def _recogniser(self) -> CtcRecogniser:
        return CtcRecogniser(self._model, self._device)

    def select(self, samples: Sequence[Sequence[Units]], texts: Sequence[str | None]) -> list[Selection]:
        """Pick the fewest word errors against each text or, with no text, against the other samples.

        Ties go to the earlier sample. So once one has no error the rest cannot win, and are never synthesized.
        """
        selections = [Selection() for _ in samples]
        undecided = list(range(len(samples)))
        while undecided:
            audio = self._tokenizer.decode([samples[index][len(selections[index].audio)] for index in undecided])
            for index, clip in zip(undecided, audio, strict=True):
                selections[index].audio.append(clip)
            undecided = [index for index in undecided if len(samples[index]) > 1]
            for index, heard in zip(
                undecided, self._hear([selections[index].audio[-1] for index in undecided]), strict=True
            ):
                selections[index].heard.append(heard)
            undecided = [
                index for index in undecided if not self._decide(selections[index], texts[index], len(samples[index]))
            ]
        return selections

    def _hear(self, clips: list[Samples]) -> list[str]:
        if not clips:
            return []
        rates = self._tokenizer.sample_rate, self._recogniser.sample_rate
        return self._recogniser.hear([resample(clip, *rates) for clip in clips])

    def _decide(self, selection: Selection, text: str | None, count: int) -> bool:
        """Choose among what has been heard, and say whether that is final."""
        complete = len(selection.heard) == count
        if text is None and not complete:
            return False
        references = selection.heard if text is None else [text]
        errors = [sum(self._metrics.word_errors(other, heard)[0] for other in references) for heard in selection.heard]
        selection.chosen = errors.index(min(errors))
        return complete or min(errors) == 0
