"""How loud each channel is while someone speaks: it tells whose channel is whose."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import soundfile

from espnet_cot.data.audio import SILENCE, WINDOWS_PER_SECOND, Samples
from espnet_cot.data.sources import AudioError, Shape, Source, decode, header_shape

Span = tuple[float, float]

PROBES = 7  # of a side's longest utterances: enough for a median, and few enough for 12,000 calls
PROBE_SECONDS = 1.0


class Meter:
    """One recording's levels. Audio that must be decoded for its shape is measured then, and not decoded again."""

    def __init__(self, source: Source) -> None:
        self.source, self._probes = source, dict[Span, Samples]()
        shape = header_shape(source)
        self.is_quick = shape is None or shape.seekable  # a shorten file would have to be decoded just for this
        if shape is None:
            samples, rate = decode(source)
            shape, self.envelope = Shape(rate, len(samples), samples.shape[1], False), _envelope([samples], rate)
        self.shape = shape

    @property
    def duration(self) -> float:
        return self.shape.frames / self.shape.rate

    @cached_property
    def envelope(self) -> Samples:
        """The RMS of each 20 ms: [windows, channels]"""
        if not self.shape.seekable:
            return _envelope([decode(self.source)[0]], self.shape.rate)
        with self._opened() as audio:
            size = self.shape.rate // WINDOWS_PER_SECOND * 3000
            return _envelope(audio.blocks(size, dtype="float32", always_2d=True), self.shape.rate)

    @cached_property
    def sides(self) -> list[int]:
        """The channels that have a voice of their own. Copies of one mix have one between them, as has silence."""
        if self.shape.channels == 1 or not len(self.envelope):
            return [0]
        floors, peaks = np.quantile(self.envelope, 0.05, axis=0), self.envelope.max(axis=0)
        live = np.flatnonzero(peaks > np.maximum(SILENCE, 4 * floors))
        scaled = self.envelope[:, live] / peaks[live]
        sides = []
        for index, channel in enumerate(live.tolist()):
            loud = scaled[scaled[:, index] > 0.2]
            if np.mean(loud[:, index] > 2 * np.delete(loud, index, axis=1).max(axis=1, initial=0)) > 0.1:
                sides.append(channel)
        return sides or [int(peaks.argmax())]

    def levels(self, groups: Sequence[Iterable[Span]]) -> np.ndarray:
        """The median RMS in the middle of each group's longest spans: [groups, channels]"""
        middles = [self._middles(spans) for spans in groups]
        unread = {span for spans in middles for span in spans} - self._probes.keys()
        if unread and self.shape.seekable and "envelope" not in vars(self):
            with self._opened() as audio:
                for start, end in sorted(unread):
                    audio.seek(int(start * audio.samplerate))
                    probe = audio.read(int((end - start) * audio.samplerate), "float32", always_2d=True)
                    self._probes[start, end] = probe.T.copy().std(axis=1)
        else:
            self._probes |= {span: rms(during(self.envelope, *span)) for span in unread}
        result = np.zeros((len(groups), self.shape.channels))
        for index, spans in enumerate(middles):
            if spans:
                result[index] = np.median([self._probes[span] for span in spans], axis=0)
        return result

    def _middles(self, spans: Iterable[Span]) -> list[Span]:
        inside = ((max(start, 0), min(end, self.duration)) for start, end in spans)
        return [
            (max(start, (start + end - PROBE_SECONDS) / 2), min(end, (start + end + PROBE_SECONDS) / 2))
            for start, end in heapq.nlargest(PROBES, inside, key=lambda span: span[1] - span[0])
            if end - start >= 1 / WINDOWS_PER_SECOND
        ]

    @contextmanager
    def _opened(self) -> Iterator[soundfile.SoundFile]:
        try:
            with soundfile.SoundFile(self.source.source) as audio:
                yield audio
        except soundfile.LibsndfileError as error:
            raise AudioError(self.source, "damaged audio", error.error_string) from None


def during(envelope: Samples, start: float, end: float) -> Samples:
    """The windows of a span, and at least one."""
    first, last = (int(min(max(time * WINDOWS_PER_SECOND, 0), len(envelope))) for time in (start, end))
    return envelope[first : max(last, first + 1)]


def rms(windows: Samples) -> Samples:
    return np.sqrt(np.square(windows).sum(axis=0) / max(len(windows), 1))


def _envelope(blocks: Iterable[Samples], rate: int) -> Samples:
    size = max(rate // WINDOWS_PER_SECOND, 1)
    windows = np.concatenate(
        [
            block[: len(block) // size * size].T.reshape(block.shape[1], -1, size).copy().std(axis=2).T
            for block in blocks
        ]
    )
    # At 11,025 Hz a window is no whole number of samples, and times would drift.
    return windows[np.arange(0, len(windows) - 1e-6, rate / WINDOWS_PER_SECOND / size).astype(int)]
