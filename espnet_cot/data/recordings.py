"""Lhotse recordings, each with one source, and reading a turn from one."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import soundfile

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, resample
from espnet_cot.data.manifests import RECORDINGS, Utterance, read_manifest, write_manifest
from espnet_cot.data.sources import Source
from espnet_cot.files.records import Record


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    source: Source
    rate: int
    frames: int
    channels: int

    @property
    def duration(self) -> float:
        return self.frames / self.rate

    def to_lhotse(self) -> Record:
        channels = list(range(self.channels))
        return {
            "id": self.id,
            "sources": [{"type": self.source.type, "channels": channels, "source": self.source.source}],
            "sampling_rate": self.rate,
            "num_samples": self.frames,
            "duration": self.duration,
            "channel_ids": channels,
        }

    @classmethod
    def from_lhotse(cls, record: Record) -> "Recording":
        [source] = record["sources"]
        shape = record["sampling_rate"], record["num_samples"], len(source["channels"])
        return cls(record["id"], Source(source["type"], source["source"]), *shape)


def read_turn(recording: Recording, turn: Utterance, rate: int) -> Samples:
    """From a recording that has been through stage 2, and so is a seekable file."""
    path, start, stop = recording.source.source, round(turn.start * recording.rate), round(turn.end * recording.rate)
    try:
        samples, file_rate = soundfile.read(path, start=start, stop=stop, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: cannot be read now ({error.error_string}); run from stage 1") from None
    if (file_rate, *samples.shape) != (recording.rate, stop - start, recording.channels):
        raise UserError(f"{path}: has changed since it was prepared; run from stage 1")
    return resample(samples[:, turn.channel].copy(), file_rate, rate)


def write_recordings(folder: Path, recordings: Iterable[Recording]) -> None:
    write_manifest(folder / RECORDINGS, (recording.to_lhotse() for recording in recordings))


def read_recordings(folder: Path, of: Iterable[Utterance] | None = None) -> dict[str, Recording]:
    """All, or only those `of` some turns."""
    wanted = None if of is None else {turn.recording for turn in of}
    records = (record for record in read_manifest(folder / RECORDINGS) if wanted is None or record["id"] in wanted)
    return {record["id"]: Recording.from_lhotse(record) for record in records}
