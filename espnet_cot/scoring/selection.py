"""Best-of-N: turn speech samples into audio, and pick the one that a recogniser understands best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from espnet_cot.accel.devices import clips_at_once
from espnet_cot.data.audio import Samples, resample
from espnet_cot.scoring.endings import lacks_ending
from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics


class Synthesizer(Protocol):
    """A speech tokenizer, whose samples are units, or any other source of a system's audio."""

    sample_rate: int

    def decode(self, samples: Sequence[Any], /) -> list[Samples]: ...


class Recogniser(Protocol):
    sample_rate: int

    def hear(self, clips: Sequence[Samples]) -> list[str]: ...


@dataclass
class Selection:
    audio: list[Samples] = field(default_factory=list)  # of the samples that had to be heard, from the first on
    heard: list[str] = field(default_factory=list)
    chosen: int = 0
    lacks_ending: bool = False  # the chosen one, as it was heard


class Selector:
    def __init__(self, synthesizer: Synthesizer, load_recogniser: Callable[[], Recogniser]) -> None:
        self._synthesizer, self._load_recogniser = synthesizer, load_recogniser
        self._metrics = TextMetrics(normalise=SpokenNormaliser())

    @cached_property
    def recogniser(self) -> Recogniser:
        """Loaded only where there is a choice to make."""
        return self._load_recogniser()

    def select(self, samples: Sequence[Sequence[Any]], texts: Sequence[str | None]) -> list[Selection]:
        """Pick the fewest word errors against each text or, with no text, the sample most like the others.

        Ties go to the earlier sample. So once one has no error the rest cannot win, and are left unheard.
        """
        selections, decided = [Selection() for _ in samples], set[int]()
        while undecided := [index for index in range(len(samples)) if index not in decided]:
            # When few are left, each gives several samples to keep the cores busy, but at most doubles its work.
            most, batch = max(clips_at_once() // len(undecided), 1), []
            for index in undecided:
                done = len(selections[index].audio)
                count = most if texts[index] is None else min(most, max(done, 1))
                batch += [(index, sample) for sample in samples[index][done : done + count]]
            audio = self._synthesizer.decode([sample for _, sample in batch])
            rivals = [clip for (index, _), clip in zip(batch, audio, strict=True) if len(samples[index]) > 1]
            heard = iter(self._hear(rivals))
            for (index, _), clip in zip(batch, audio, strict=True):
                transcripts = [next(heard)] if len(samples[index]) > 1 else []
                if index not in decided:
                    selections[index].audio.append(clip)
                    selections[index].heard += transcripts
                    if not transcripts or self._decide(selections[index], texts[index], len(samples[index])):
                        decided.add(index)
        return selections

    def _hear(self, clips: list[Samples]) -> list[str]:
        if not clips:
            return []
        rates = self._synthesizer.sample_rate, self.recogniser.sample_rate
        return self.recogniser.hear([resample(clip, *rates) for clip in clips])

    def _decide(self, selection: Selection, text: str | None, count: int) -> bool:
        """Choose among what has been heard, and say whether that is final."""
        complete = len(selection.heard) == count
        if text is None and not complete:
            return False
        errors: list[float] = [
            sum(self._unlikeness(heard, other) for other in selection.heard)
            if text is None
            else self._metrics.word_errors(text, heard)[0]
            for heard in selection.heard
        ]
        selection.chosen = errors.index(min(errors))
        selection.lacks_ending = lacks_ending(text or "", selection.heard[selection.chosen], self._metrics.normalise)
        return complete or min(errors) == 0

    def _unlikeness(self, first: str, second: str) -> float:
        """From 0 to 1. By raw counts of errors, the shortest of several unrelated replies would always win."""
        errors, words = self._metrics.word_errors(first, second)
        return errors / max(words, len(self._metrics.normalise(second).split())) if words else 1.0
