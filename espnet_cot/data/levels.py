"""How loud each channel is while someone speaks: it tells whose channel is whose."""

import heapq
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import soundfile

from espnet_cot.data.audio import SILENCE
from espnet_cot.data.manifests import Utterance
from espnet_cot.data.recordings import Recording
from espnet_cot.data.sources import AudioError, decode
from espnet_cot.files.records import Record

Span = tuple[float, float]

PROBES = 7  # of a side's longest utterances: enough for a median, and few enough for 12,000 calls
PROBE_SECONDS = 1.0


def levels(recording: Recording, groups: Sequence[Iterable[Span]], *, seekable: bool = True) -> np.ndarray:
    """The median RMS in the middle of each group's longest spans: [groups, channels]"""
    file: str | io.BytesIO = recording.source.source
    if not seekable:
        soundfile.write(file := io.BytesIO(), *decode(recording.source), format="WAV")
        file.seek(0)
    result = np.zeros((len(groups), recording.channels))
    with soundfile.SoundFile(file) as audio:
        for index, spans in enumerate(groups):
            inside = ((max(start, 0), min(end, recording.duration)) for start, end in spans)
            longest = heapq.nlargest(PROBES, inside, key=lambda span: span[1] - span[0])
            try:
                probes = [_probe(audio, *span) for span in longest]
            except soundfile.LibsndfileError as error:
                raise AudioError(recording.source, "damaged audio", error.error_string) from None
            if heard := [probe.std(axis=1) for probe in probes if probe.size]:
                result[index] = np.median(heard, axis=0)
    return result


def _probe(audio: soundfile.SoundFile, start: float, end: float) -> np.ndarray:
    """[channels, samples]"""
    seconds = min(end - start, PROBE_SECONDS)
    if not seconds > 0:
        return np.zeros(0)
    audio.seek(int((start + end - seconds) / 2 * audio.samplerate))
    return audio.read(int(seconds * audio.samplerate), "float32", always_2d=True).T.copy()


def silent_sides(recordings: Mapping[str, Recording], conversation: Sequence[Utterance]) -> list[Record]:
    """Warnings for the sides whose channel is silent during their words, or much louder during the other side's."""
    sides: dict[tuple[str, int], list[Utterance]] = defaultdict(list)
    for utterance in conversation:
        sides[utterance.recording, utterance.channel].append(utterance)
    warnings = []
    for (name, channel), own in sides.items():
        if name not in recordings:
            continue
        shift = own[0].clock_shift
        others = [
            (u.start + u.clock_shift - shift, u.end + u.clock_shift - shift)
            for other in sides.values()
            if other is not own
            for u in other
        ]
        speaking, listening = levels(recordings[name], [[(u.start, u.end) for u in own], others])[:, channel]
        if speaking < max(SILENCE, listening / 2):
            detail = f"the words of {own[0].speaker} fall in the silence of channel {channel} of {name}"
            warnings.append({"where": own[0].conversation, "reason": "swapped channels?", "detail": detail})
    return warnings
