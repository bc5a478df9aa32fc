"""Speaks `mini`'s script with Piper voices, as two-channel calls."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile

from espnet_cot.corpora.mini_script import Lines, Paced, Recall
from espnet_cot.data.audio import Samples, resample
from espnet_cot.files.pretrained import one_thread_session
from espnet_cot.files.records import Record
from espnet_cot.models.external.piper import locate_voice, piper_voice

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
}
RATE = 24_000
PAUSE = RATE // 4
LEAD_IN = RATE // 16  # Piper starts at once, and a codec blurs its first frame
# Users speak as each voice does by default, and so as a fresh rendition would. The agent is steadier and slower.
MANNERS: dict[str, Record] = {"user": {}, "agent": {"noise_scale": 0.3, "noise_w_scale": 0.3, "length_scale": 1.15}}
PHONE_RATE = 8000


def voice_files() -> dict[str, tuple[Path, Path]]:
    return {name: locate_voice(f"rhasspy/piper-voices/{file}") for name, file in VOICES.items()}


class Voices:
    """Piper draws its noise inside ONNX Runtime, so the audio depends on the seed and on the order of sentences."""

    def __init__(self, seed: int) -> None:
        onnxruntime.set_seed(seed % 2**31)
        self._voices = {
            name: piper_voice(settings, one_thread_session(network))
            for name, (network, settings) in voice_files().items()
        }

    def say(self, text: str, speaker: str, role: str, pace: float | None = None) -> Samples:
        from piper import SynthesisConfig

        voice = self._voices[speaker]
        manner = SynthesisConfig(volume=0.8, **MANNERS[role] | ({"length_scale": pace} if pace else {}))
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, manner)])
        return np.pad(resample(samples, voice.config.sample_rate, RATE), (LEAD_IN, 0))

    def record_call(
        self, path: Path, exchanges: Sequence[Lines], user: str, agent: str, *, by_phone: bool
    ) -> list[Record]:
        """Write a call with the user on channel 0 and the agent on channel 1, and return its timed utterances."""
        utterances, pieces, position = [], [], 0
        for lines in exchanges:
            for channel, (role, speaker, text) in enumerate(
                (("user", user, lines.turn), ("agent", agent, lines.reply))
            ):
                samples = self.say(
                    text, speaker, role, lines.pace if isinstance(lines, Paced) and role == "user" else None
                )
                if by_phone and role == "user":
                    samples = resample(resample(samples, RATE, PHONE_RATE), PHONE_RATE, RATE)
                piece = np.zeros((len(samples) + PAUSE, 2), np.float32)
                piece[: len(samples), channel] = samples
                times = {"start": position / RATE, "end": (position + len(samples)) / RATE}
                labels = {"needed_word": lines.needed_word} if isinstance(lines, Recall | Paced) else {}
                labels |= {"subset": "recall"} if isinstance(lines, Recall) else {}
                utterances.append(
                    {"channel": channel, "speaker": speaker, "role": role, "text": text, **times, **labels}
                )
                pieces.append(piece)
                position += len(piece)
        soundfile.write(path, np.concatenate(pieces), RATE)
        return utterances
