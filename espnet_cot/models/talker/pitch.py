"""The pitch of the teachers' speech. Given it, the talker need not average over every way to say a sentence."""

import numpy as np
import numpy.typing as npt
from scipy.ndimage import median_filter

from espnet_cot.data.audio import WINDOWS_PER_SECOND, Samples, resample

RATE = 8000
LOWEST, HIGHEST = 60, 420  # Hz


def log_pitch(samples: Samples, rate: int, steps: int) -> npt.NDArray[np.float64]:
    """The natural log of Hz in the middle of each 20 ms step, with straight lines through what is not voiced."""
    import librosa

    hop = RATE // WINDOWS_PER_SECOND // 2
    signal = np.pad(resample(samples, rate, RATE), (0, 12 * hop))
    pitch = np.log(librosa.yin(signal, fmin=LOWEST, fmax=HIGHEST, sr=RATE, frame_length=400, hop_length=hop))
    levels = librosa.feature.rms(y=signal, frame_length=240, hop_length=hop)[0]
    # YIN gives every frame a pitch. Those of voiced frames are loud, and agree with their neighbours.
    is_steady = median_filter(np.abs(np.gradient(pitch)), 3) < 0.04
    voiced = is_steady & (levels > levels.max() / 12)
    voiced &= np.abs(pitch - np.median(pitch[voiced] if voiced.any() else pitch)) < 0.62  # or it is an octave out
    places = np.flatnonzero(voiced) if voiced.any() else np.arange(len(pitch))
    return np.interp(2 * np.arange(steps) + 1, places, median_filter(pitch[places], 3))
