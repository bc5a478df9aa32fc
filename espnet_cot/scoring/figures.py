"""From what a system made of a set's exchanges to each exchange's part in every metric."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from espnet_cot.files.privacy import shareable
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.scoring.endings import is_too_short, lacks_ending
from espnet_cot.scoring.kinds import Ratio, f1_parts

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import TextMetrics


@dataclass(frozen=True)
class Output:
    """One system's work on one exchange. What the system does not make is left out."""

    truths: Mapping[str, str]  # by field; `reply` is left out where speech only reads a given text
    texts: Mapping[str, str] = field(default_factory=dict)  # cleaned, by field
    given_transcript: str | None = None
    spoken_text: str | None = None
    audio: Mapping[str, Path] = field(default_factory=dict)  # `speech` and `selected_speech`
    references: Mapping[str, Path] = field(default_factory=dict)  # real speech, for `speaker` and `emotion`
    plain: Mapping[str, Ratio] = field(default_factory=dict)  # figures that need no model
    needed_word: str | None = None  # that a right reply must hold
    seconds: Mapping[str, float] = field(default_factory=dict)  # for which each of `audio` sounds
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the values of each text that is one


# A measure's name and its clips or texts -> its values. Raises Unavailable.
Measurer = Callable[[str, Sequence[Path] | Sequence[str]], list[Any]]
LocalMetric = Callable[[str, str], Ratio]  # of the reference and the system's text


class Unavailable(Exception):
    """Something that a metric needs cannot be had."""

    def __init__(self, reason: str, measure: str) -> None:
        super().__init__(reason)
        self.measure = measure


def measure_clips(outputs: Sequence[Output], measure: Measurer, names: Sequence[str] = ("speaker",)) -> list[str]:
    """Ask each model once for all that `Figures` will want of it, where it would be loaded for every system.

    Gives what the judge heard.
    """
    clips = [clip for each in outputs for clip in each.audio.values()]
    heard = measure("judge", clips)
    for name in ("dnsmos", "utmos", *names):
        with contextlib.suppress(Unavailable):
            measure(name, [*clips, *(each.references[name] for each in outputs if name in each.references)])
    return heard


def measure_replies(outputs: Sequence[Output], metrics: "TextMetrics", measure: Measurer) -> None:
    """As `measure_clips`, with the models that only replies need."""
    texts = [text for each in outputs for name, text in each.texts.items() if name not in (TRANSCRIPT, *each.labels)]
    texts += measure_clips(outputs, measure, ("speaker", "emotion"))
    with contextlib.suppress(Unavailable):
        measure("perplexity", [metrics.normalise(text).strip() for text in texts])


class Figures:
    def __init__(
        self,
        outputs: Sequence[Output],
        metrics: "TextMetrics",
        measure: Measurer,
        of_transcripts: "TextMetrics | None" = None,
        local: Mapping[str, LocalMetric] | None = None,
    ) -> None:
        self._outputs, self._metrics, self._measure = outputs, metrics, measure
        self._of_transcripts, self._local = of_transcripts or metrics, local or {}
        self.ratios: dict[str, list[Ratio]] = {}
        self.not_computed: dict[str, str] = {}  # with the reason
        self.unavailable: set[str] = set()  # measures
        self.heard: dict[str, list[str]] = {}
        self._add_texts()
        for part in outputs[0].audio:
            self._add_speech(part)
        self.ratios |= {name: [output.plain[name] for output in outputs] for name in outputs[0].plain}
        if "empty_share" in self.ratios and "speech" in self.heard:  # noise is as empty a reply as silence
            pairs = zip(self.ratios["empty_share"], self.heard["speech"], strict=True)
            self.ratios["empty_share"] = [(int(empty or not heard), 1) for (empty, _), heard in pairs]

    def _add_texts(self) -> None:
        outputs = self._outputs
        if outputs[0].given_transcript is not None:
            self.ratios["given_transcript_wer"] = [
                self._metrics.word_errors(each.truths[TRANSCRIPT], each.given_transcript or "") for each in outputs
            ]
        if REPLY in outputs[0].texts and any(each.needed_word for each in outputs):  # how often a person says it
            self.ratios["human_needed_word"] = [self._metrics.holds(e.needed_word, e.truths[REPLY]) for e in outputs]
        for name in outputs[0].texts:
            truths, texts = [each.truths[name] for each in outputs], [each.texts[name] for each in outputs]
            if name == TRANSCRIPT:
                self._add_errors("asr", truths, texts)
            elif values := outputs[0].labels.get(name):
                self.ratios[f"{name}_accuracy"] = [(int(a == b), 1) for a, b in zip(truths, texts, strict=True)]
                self.ratios[f"{name}_macro_f1"] = [f1_parts(values, *pair) for pair in zip(truths, texts, strict=True)]
            else:
                self._add_content("text" if name == REPLY else name, truths, texts)

    def _add_speech(self, part: str) -> None:
        outputs = self._outputs
        clips, is_reply = [each.audio[part] for each in outputs], REPLY in outputs[0].truths
        heard = self.heard[part] = self._measure("judge", clips)
        if outputs[0].spoken_text is not None:
            # With no text to speak, a system would have no word to get wrong.
            self._add_errors(part, [each.spoken_text or each.truths.get(REPLY, "") for each in outputs], heard)
            self._add_endings(part, heard)
        if is_reply:
            self._add_content(part, [each.truths[REPLY] for each in outputs], heard)
        for name in ("dnsmos", "utmos"):
            self._try(f"{part}_{name}", self._means(name, clips))
        for name in ("speaker", "emotion") if is_reply else ("speaker",):
            self._try(f"{part}_{name}_similarity", self._similarities(name, clips))
        if reason := self.not_computed.get(f"{part}_emotion_similarity"):
            self.not_computed[f"{part}_emotion_rank"] = reason

    def _add_endings(self, part: str, heard: list[str]) -> None:
        shares = self.ratios[f"{part}_unfinished_share"] = []
        for each, words in zip(self._outputs, heard, strict=True):
            text, seconds = each.spoken_text or "", each.seconds.get(part, math.inf)
            shares.append((int(is_too_short(text, seconds) or lacks_ending(text, words, self._metrics.normalise)), 1))

    def _add_errors(self, part: str, references: list[str], texts: list[str]) -> None:
        metrics = self._of_transcripts if part == "asr" else self._metrics
        self.ratios[f"{part}_wer"] = list(map(metrics.word_errors, references, texts))
        self.ratios[f"{part}_cer"] = list(map(metrics.character_errors, references, texts))

    def _add_content(self, part: str, references: list[str], texts: list[str]) -> None:
        scores = list(map(self._metrics.rouge, references, texts))
        self.ratios |= {f"{part}_{kind}": [each[kind] for each in scores] for kind in scores[0]}
        self.ratios |= {f"{part}_distinct{n}": self._metrics.distinct(texts, n) for n in (1, 2)}
        if any(words := [each.needed_word for each in self._outputs]):
            self.ratios[f"{part}_needed_word"] = list(map(self._metrics.holds, words, texts))
        self.ratios |= {f"{part}_{name}": list(map(metric, references, texts)) for name, metric in self._local.items()}
        self._try(f"{part}_meteor", self._meteors(references, texts))
        self._try(f"{part}_perplexity", self._likelihoods(texts))

    def _try(self, metric: str, ratios: Iterator[Ratio]) -> None:
        try:
            self.ratios[metric] = list(ratios)
        except Unavailable as error:
            self.not_computed[metric] = shareable(str(error))
            self.unavailable.add(error.measure)

    def _meteors(self, references: list[str], texts: list[str]) -> Iterator[Ratio]:
        self._measure("wordnet", [])
        yield from map(self._metrics.meteor, references, texts)

    def _likelihoods(self, texts: list[str]) -> Iterator[Ratio]:
        yield from self._measure("perplexity", [self._metrics.normalise(text).strip() for text in texts])

    def _means(self, name: str, clips: list[Path]) -> Iterator[Ratio]:
        yield from ((value, 1) for value in self._measure(name, clips))

    def _similarities(self, name: str, clips: list[Path]) -> Iterator[Ratio]:
        if name not in self._outputs[0].references:
            raise Unavailable("the corpus's own audio cannot be read", name)
        vectors = self._measure(name, [*clips, *(each.references[name] for each in self._outputs)])
        for ours, theirs in zip(vectors[: len(clips)], vectors[len(clips) :], strict=True):
            yield float(np.dot(ours, theirs)) if ours and theirs else 0.0, 1
