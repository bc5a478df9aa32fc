"""Speaks `mini`'s script with Piper voices, as two-channel calls."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile

from espnet_cot.corpora.dialogues.acoustics import LEAD_IN, RATE, as_call, by_telephone
from espnet_cot.corpora.mini import AUDIO, EXCHANGES_PER_CALL, UTTERANCES, VOICES, voice_files
from espnet_cot.corpora.mini_script import RECALL_EXCHANGES, Lines, Paced, Recall
from espnet_cot.data.audio import Samples, resample
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.pretrained import one_thread_session
from espnet_cot.files.records import Record, write_json
from espnet_cot.models.external.piper import piper_voice

log = logging.getLogger(__name__)

# Users speak as each voice does by default, and so as a fresh rendition would. The agent is steadier and slower.
MANNERS: dict[str, Record] = {"user": {}, "agent": {"noise_scale": 0.3, "noise_w_scale": 0.3, "length_scale": 1.15}}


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
        utterances, turns = list[Record](), []
        for lines in exchanges:
            asked = self.say(lines.turn, user, "user", lines.pace if isinstance(lines, Paced) else None)
            turns += [by_telephone(asked) if by_phone else asked, self.say(lines.reply, agent, "agent")]
            labels = {"needed_word": lines.needed_word} if isinstance(lines, Recall | Paced) else {}
            labels |= {"subset": "recall"} if isinstance(lines, Recall) else {}
            utterances.append({"channel": 0, "speaker": user, "role": "user", "text": lines.turn, **labels})
            utterances.append({"channel": 1, "speaker": agent, "role": "agent", "text": lines.reply, **labels})
        call, spans = as_call(turns, [each["channel"] for each in utterances])
        soundfile.write(path, call, RATE)
        return [each | {"start": start, "end": end} for each, (start, end) in zip(utterances, spans, strict=True)]


def record(batch: Record, folder: Path) -> None:
    set_name, first = batch["set"] + batch.get("kind", ""), batch["first"]
    per_call = RECALL_EXCHANGES if batch.get("kind") == "_recall" else EXCHANGES_PER_CALL
    lines: list[Lines] = batch["lines"]
    voices, calls = Voices(seed_from(set_name, first)), {}
    (folder / AUDIO).mkdir()
    for start in range(0, len(lines), per_call):
        number = (first + start) // per_call + 1
        name = f"{set_name}{number:04d}"
        user, agent = VOICES[:: 1 if number % 2 else -1]  # the two voices take both roles
        exchanges = lines[start : start + per_call]
        calls[name] = voices.record_call(
            folder / AUDIO / f"{name}.flac", exchanges, user, agent, by_phone=number % 5 == 0
        )
    write_json(folder / UTTERANCES, calls)
    log.info("Spoke %s exchanges %d to %d", set_name, first + 1, first + len(lines))
