"""What happens to speech between a mouth and a recording: another vocal tract, a room, noise and a telephone line."""

from collections.abc import Sequence

import numpy as np

from espnet_cot.data.audio import Samples, resample

RATE = 24_000
PHONE_RATE = 8000
PAUSE = RATE // 4  # between turns
LEAD_IN = RATE // 16  # Piper starts at once, and a codec blurs its first frame
FRAME = 512  # samples, for the spectral envelope
ENVELOPE_SECONDS = 0.0015  # of the cepstrum: less than any voice's period, so that its harmonics are left out
MOST_GAIN = 2.0  # nepers; more would raise the hiss between formants


def padded(samples: Samples) -> Samples:
    return np.pad(samples, LEAD_IN)


def as_call(turns: Sequence[Samples], channels: Sequence[int]) -> tuple[Samples, list[tuple[float, float]]]:
    """The turns one after another, each on its side of two channels, and the seconds at which each starts and ends."""
    call, spans, start = np.zeros((sum(len(turn) + PAUSE for turn in turns), 2), np.float32), [], 0
    for turn, channel in zip(turns, channels, strict=True):
        call[start : start + len(turn), channel] = turn
        spans.append((start / RATE, (start + len(turn)) / RATE))
        start += len(turn) + PAUSE
    return call, spans


def with_formants(samples: Samples, factor: float) -> Samples:
    """Stretch each frame's spectral envelope by `factor`, and keep its harmonics, which are the pitch."""
    from scipy import signal  # takes most of a second

    spectra = signal.stft(np.pad(samples, (0, FRAME)), nperseg=FRAME, noverlap=3 * FRAME // 4)[2]
    cepstra, kept = np.fft.irfft(np.log(np.abs(spectra) + 1e-6), axis=0), int(ENVELOPE_SECONDS * RATE)
    cepstra[kept : 1 - kept] = 0
    envelopes, bins = np.fft.rfft(cepstra, axis=0).real, np.arange(len(spectra))
    stretched = np.stack([np.interp(bins / factor, bins, envelope) for envelope in envelopes.T], axis=1)
    gains = np.exp((stretched - envelopes).clip(-MOST_GAIN, MOST_GAIN))
    return signal.istft(spectra * gains, nperseg=FRAME, noverlap=3 * FRAME // 4)[1][: len(samples)].astype(np.float32)


def in_room(samples: Samples, reverberation: float, rng: np.random.Generator) -> Samples:
    """`reverberation` is the seconds in which the echoes fall by 60 dB. At one second they equal the direct sound."""
    times = np.arange(1, 2 + int(reverberation * RATE)) / RATE
    echoes = rng.standard_normal(len(times)) * 1e-3 ** (times / max(reverberation, 1 / RATE))
    response = np.concatenate([[1], echoes * reverberation**0.5 / np.linalg.norm(echoes)])
    size = 1 << (len(samples) + len(response)).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)].astype(np.float32)


def with_noise(samples: Samples, snr: float, rng: np.random.Generator) -> Samples:
    """`snr` is in dB. The noise is between white and brown, and swells and fades a few times a second."""
    size = 1 << len(samples).bit_length()
    colour = np.fft.rfftfreq(size, 1 / RATE).clip(min=100) ** -rng.uniform(0, 1)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * colour)[: len(samples)]
    swells = rng.uniform(0.4, 1, 2 + 3 * len(samples) // RATE)
    noise *= np.interp(np.linspace(0, len(swells) - 1, len(samples)), np.arange(len(swells)), swells)
    return (samples + noise * (samples.std() / noise.std() / 10 ** (snr / 20))).astype(np.float32)


def by_telephone(samples: Samples) -> Samples:
    return resample(resample(samples, RATE, PHONE_RATE), PHONE_RATE, RATE)
