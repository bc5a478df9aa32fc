"""Reading, writing and conditioning audio. Samples are mono float32 in [-1, 1]."""

import io
from pathlib import Path

import numpy as np
import numpy.typing as npt
import soundfile
import soxr

from espnet_cot.files.atomic import replacing_file

Samples = npt.NDArray[np.float32]
Seconds = float

SILENCE = 1e-3  # RMS of the loudest 20 ms: -60 dB of full scale
SPEECH_LEVEL = 0.1  # RMS
WINDOWS_PER_SECOND = 50
LONGEST_ATTENDED = 60  # seconds that a model is given at once, where its cost grows with their square


def read_wav(path: Path, rate: int) -> Samples:
    """Read a mono file that a stage wrote."""
    samples, file_rate = soundfile.read(path, dtype="float32")
    return resample(samples, file_rate, rate)


def write_wav(path: Path, samples: Samples, rate: int) -> None:
    # Through memory, for soundfile does not say why a file cannot be written.
    soundfile.write(wav := io.BytesIO(), np.clip(samples, -1, 1), rate, format="WAV", subtype="PCM_16")
    with replacing_file(path) as draft:
        draft.write_bytes(wav.getbuffer())


def resample(samples: Samples, rate: int, target_rate: int) -> Samples:
    return samples if rate == target_rate else soxr.resample(samples, rate, target_rate)


def loudness(samples: Samples, rate: int) -> Samples:
    """The RMS of each 20 ms window, less any constant offset."""
    window = rate // WINDOWS_PER_SECOND
    return samples[: len(samples) // window * window].reshape(-1, window).std(axis=1)


def is_silent(samples: Samples, rate: int) -> bool:
    return bool(loudness(samples, rate).max(initial=0) < SILENCE)


def trim_silence(samples: Samples, rate: int) -> Samples:
    """Cut the ends that lie 30 dB below the loudest window, but for a margin that keeps soft consonants."""
    levels, window = loudness(samples, rate), rate // WINDOWS_PER_SECOND
    loud = np.flatnonzero(levels >= levels.max() / 30)
    return samples[max(loud[0] - 4, 0) * window : (loud[-1] + 11) * window]


def quiet_cuts(levels: Samples, most: int) -> list[int]:
    """Where to cut `levels` into runs of at most `most`."""
    cuts = [0]
    smoothed = np.convolve(levels, np.hanning(21))[10:-10]  # over longer than a stop's closure
    while len(levels) - cuts[-1] > most:
        cuts.append((first := cuts[-1] + most // 2) + int(smoothed[first : cuts[-1] + most].argmin()))
    return cuts[1:]


def speech_pieces(samples: Samples, rate: int, longest: Seconds) -> list[Samples]:
    """Cut at the quietest places into pieces of at most `longest`, and leave out those that are only background."""
    levels, window = loudness(samples, rate), rate // WINDOWS_PER_SECOND
    if not len(levels):
        return []
    cuts = quiet_cuts(levels, max(int(longest * rate) // window, 2))
    # 30 dB below its loudest half second, however little of it is speech.
    threshold = max(SILENCE, np.sort(levels)[-WINDOWS_PER_SECOND // 2 :].mean() / 30)
    spans = zip(np.split(samples, [cut * window for cut in cuts]), np.split(levels, cuts), strict=True)
    return [piece for piece, its_levels in spans if its_levels.max(initial=0) >= threshold]


def level(samples: Samples, rate: int) -> Samples:
    """Bring speech to one loudness, because a codec's units change with it. Silence stays as it is."""
    if is_silent(samples, rate):
        return samples
    return samples * np.float32(min(SPEECH_LEVEL / samples.std(), 0.99 / np.abs(samples).max()))
