"""Speaks scripts as two-channel calls: the user in a varied voice and place, and the agent cleanly."""

import functools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import soundfile

from espnet_cot.console.progress import in_batches
from espnet_cot.corpora.dialogues import acoustics
from espnet_cot.corpora.dialogues.scripts import AGENT, USER, Line, Script
from espnet_cot.corpora.settings import DialogueSettings
from espnet_cot.data.audio import Samples, level, resample
from espnet_cot.files.atomic import replacing_file
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import fingerprint, seed_from
from espnet_cot.models.external.piper import SeededVoice
from espnet_cot.text.spoken import spoken_form

VERSION = 1  # of how a script sounds: raise it, and recordings are made again
CHANNELS = {USER: 0, AGENT: 1}
BATCH = 32  # dialogues between two moves of the progress bar

Span = tuple[float, float]


@dataclass(frozen=True)
class Caller:
    """Who says the user's side of one dialogue, and where."""

    voice: str  # Piper's
    variant: int
    pitch: float  # these three are factors
    formants: float
    speed: float
    reverberation: float
    snr: float
    telephone: bool

    @classmethod
    def of(cls, script: Script, settings: DialogueSettings) -> "Caller":
        """Drawn by the dialogue's name, so that the others have no say."""
        rng = np.random.default_rng(seed_from("caller", script.name))
        voices = settings.voices if script.set in ("train", "dev") else settings.test_voices
        voice, variant = voices[rng.integers(len(voices))], int(rng.integers(settings.variants)) + 1
        person = np.random.default_rng(seed_from(Path(voice).stem, variant))
        pitch, formants, speed = _drawn(person, settings.pitch, settings.formants, settings.speed)
        reverberation, snr = _drawn(rng, settings.reverberation, settings.snr)
        return cls(voice, variant, pitch, formants, speed, reverberation, snr, rng.random() < settings.telephone_share)

    @property
    def name(self) -> str:
        return f"{Path(self.voice).stem}-{self.variant:02d}"

    @property
    def conditions(self) -> dict[str, float]:
        return {key: value for key, value in asdict(self).items() if key not in ("voice", "variant")}


@dataclass(frozen=True)
class Take:
    """One script's recording."""

    script: Script
    caller: Caller
    path: Path

    def __len__(self) -> int:
        return sum(len(line.text) for line in self.script.lines)

    @property
    def spans(self) -> list[Span]:
        """Of each line. The file holds them itself, so it is whole or it is absent."""
        with soundfile.SoundFile(self.path) as audio:
            return json.loads(audio.comment)["spans"]


class Studio:
    def __init__(self, settings: DialogueSettings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._voice = functools.cache(lambda name: SeededVoice(name, 1, 1))

    def record(self, scripts: Sequence[Script]) -> list[Take]:
        """A file is named after all that makes it, so only new or changed dialogues are spoken."""
        agent, digest, takes = self._settings.agent_voice, functools.cache(weights_digest), []
        for script in scripts:
            caller, said = Caller.of(script, self._settings), [(line.role, line.text) for line in script.lines]
            key = fingerprint(VERSION, script.name, said, caller, agent, digest(caller.voice), digest(agent))
            takes.append(Take(script, caller, self._folder / f"{key}.flac"))
        if missing := [take for take in takes if not take.path.is_file()]:
            from espnet_cot.accel.devices import map_clips

            for name in {agent, *(take.caller.voice for take in missing)}:
                self._voice(name)  # once, and not by each thread
            for batch in in_batches(missing, BATCH, "dialogues"):
                map_clips(self._record, batch, "cpu")
        return takes

    def _record(self, take: Take) -> None:
        lines, name = take.script.lines, take.script.name
        said = [self._say(line, take.caller, seed_from(name, number)) for number, line in enumerate(lines)]
        call, spans = acoustics.as_call(said, [CHANNELS[line.role] for line in lines])
        with replacing_file(take.path) as draft, soundfile.SoundFile(draft, "w", acoustics.RATE, 2) as audio:
            audio.comment = json.dumps({"synthetic": True, "spans": spans})
            audio.write(call)

    def _say(self, line: Line, caller: Caller, seed: int) -> Samples:
        rate, text, rng = acoustics.RATE, spoken_form(line.text), np.random.default_rng(seed)
        if line.role == AGENT:
            voice = self._voice(self._settings.agent_voice)
            return level(acoustics.padded(resample(voice.say(text, seed), voice.sample_rate, rate)), rate)
        # Resampling raises pitch, formants and speed alike, so the other two are then put where they belong.
        voice = self._voice(caller.voice)
        samples = voice.say(text, seed, caller.pitch / caller.speed)
        samples = acoustics.padded(resample(samples, round(voice.sample_rate * caller.pitch), rate))
        samples = acoustics.with_formants(samples, caller.formants / caller.pitch)
        samples = acoustics.with_noise(acoustics.in_room(samples, caller.reverberation, rng), caller.snr, rng)
        return level(acoustics.by_telephone(samples) if caller.telephone else samples, rate)


def _drawn(rng: np.random.Generator, *ranges: list[float]) -> list[float]:
    return [round(float(rng.uniform(min(ends), max(ends))), 2) for ends in ranges]
