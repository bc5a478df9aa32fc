"""Lhotse recordings: describing audio files, making them seekable, and reading a turn from them."""

import io
from collections.abc import Iterable
from pathlib import Path

import desphere
import numpy as np
import soundfile
from lhotse import AudioSource, Recording, audio_backend

from espnet_cot.data.audio import Samples, decode_file, resample
from espnet_cot.data.manifests import RECORDINGS, Utterance, read_manifest, write_manifest
from espnet_cot.errors import UserError

LOSSY_FORMATS = {"MP3", "OGG"}  # libsndfile reads them, but does not seek to the sample


def describe(name: str, path: Path) -> Recording:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if _is_seekable(path):
        with soundfile.SoundFile(path) as audio:
            rate, frames, channels = audio.samplerate, audio.frames, audio.channels
    else:
        samples, rate = _decode_whole(path)
        frames, channels = samples.shape
    source = AudioSource(type="file", channels=list(range(channels)), source=str(path.absolute()))
    return Recording(id=name, sources=[source], sampling_rate=rate, num_samples=frames, duration=frames / rate)


def unseekable_sources(recording: Recording) -> list[AudioSource]:
    return [source for source in recording.sources if not _is_seekable(Path(source.source))]


def write_seekable(source: Path, path: Path) -> None:
    samples, rate = _decode_whole(source)
    soundfile.write(path, np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16), rate)


def read_turn(recording: Recording, turn: Utterance, rate: int) -> Samples:
    try:
        with audio_backend("LibsndfileBackend"):
            samples = recording.load_audio(turn.channel, turn.start, turn.duration)[0]
    except Exception as error:  # Lhotse passes on whatever its reader raised
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"{recording.sources[0].source}: cannot read {turn.id} ({cause}); run from stage 1") from error
    return resample(samples, recording.sampling_rate, rate)


def write_recordings(folder: Path, recordings: Iterable[Recording]) -> None:
    write_manifest(folder / RECORDINGS, (recording.to_dict() for recording in recordings))


def read_recordings(folder: Path) -> dict[str, Recording]:
    return {record["id"]: Recording.from_dict(record) for record in read_manifest(folder / RECORDINGS)}


def _is_seekable(path: Path) -> bool:
    try:
        return soundfile.info(path).format not in LOSSY_FORMATS
    except soundfile.LibsndfileError:
        return False


def _decode_whole(path: Path) -> tuple[Samples, int]:
    if path.suffix.lower() != ".sph":
        return decode_file(path)
    try:
        return soundfile.read(io.BytesIO(desphere.transcode_bytes(path.read_bytes())), dtype="float32", always_2d=True)
    except desphere.DesphereError as error:
        raise UserError(f"{path}: cannot be read as SPHERE ({error})") from None
