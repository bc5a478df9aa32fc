"""Where a recording's audio comes from: a file of any format, or a shell command that prints one."""

import io
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import desphere
import numpy as np
import soundfile

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.data.ffmpeg import decode_file

LOSSY_FORMATS = {"MP3", "OGG"}  # libsndfile reads them, but does not seek to the sample
UNKNOWN_LENGTH = 0x7FFF0000  # a header written to a pipe claims at least this many bytes


class Source(NamedTuple):
    """As Lhotse has it."""

    type: str  # file or command
    source: str


class Shape(NamedTuple):
    rate: int
    frames: int
    channels: int
    seekable: bool


class AudioError(UserError):
    def __init__(self, source: Source, reason: str, detail: str) -> None:
        super().__init__(source, reason, detail)  # these let it cross from a job's process
        self.source, self.reason, self.detail = source, reason, detail

    def __str__(self) -> str:
        return f"{self.source.source}: {self.reason} ({self.detail})"


def header_shape(source: Source) -> Shape | None:
    """None where the header cannot be trusted, and only decoding tells."""
    if source.type != "file":
        return None
    if not Path(source.source).is_file():
        raise AudioError(source, "missing audio", "no such file")
    if Path(source.source).suffix.lower() in (".raw", ".pcm"):
        raise AudioError(source, "unreadable audio", "raw samples do not tell their rate and coding; save them as WAV")
    return _sphere_shape(source) or _seekable_shape(source)


def is_seekable(source: Source) -> bool:
    shape = header_shape(source)
    return shape is not None and shape.seekable


def decode(source: Source) -> tuple[Samples, int]:
    """The whole of it: [samples, channels], and the rate."""
    if source.type == "command":
        return _run(source)
    try:
        if _sphere_header(source) is None:
            return decode_file(Path(source.source))
        wav = desphere.transcode_bytes(Path(source.source).read_bytes())
    except (desphere.DesphereError, UserError) as error:
        raise AudioError(source, "unreadable audio", str(error).removeprefix(f"{source.source}: ")) from None
    return soundfile.read(io.BytesIO(wav), dtype="float32", always_2d=True)


def write_seekable(source: Source, path: Path, frames: int) -> None:
    samples, rate = decode(source)
    if len(samples) < frames:
        raise AudioError(source, "truncated audio", f"{len(samples)} of {frames} samples")
    soundfile.write(path, np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16), rate)


def _run(source: Source) -> tuple[Samples, int]:
    with tempfile.NamedTemporaryFile() as output:
        command = ["bash", "-o", "pipefail", "-c", source.source]
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, check=False)
        if ran.returncode:
            said = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise AudioError(source, "failed command", f"status {ran.returncode}: {said}")
        try:
            return decode(Source("file", output.name))
        except AudioError as error:
            raise AudioError(source, error.reason, error.detail) from None


def _sphere_header(source: Source) -> desphere.SphereHeader | None:
    with Path(source.source).open("rb") as file:
        head = file.read(1 << 14)
    return desphere.SphereHeader.parse(head) if head.startswith(b"NIST_1A") else None


def _sphere_shape(source: Source) -> Shape | None:
    try:
        header = _sphere_header(source)
    except desphere.DesphereError as error:
        raise AudioError(source, "unreadable audio", str(error)) from None
    if header is None:
        return None
    shortened, size = "shorten" in header.sample_coding, Path(source.source).stat().st_size - header.header_size
    if not shortened and size < header.expected_data_bytes:
        raise AudioError(source, "truncated audio", f"{size} of {header.expected_data_bytes} bytes")
    return Shape(
        header.sample_rate,
        header.sample_count,
        header.channel_count,
        not shortened and _seekable_shape(source) is not None,
    )


def _seekable_shape(source: Source) -> Shape | None:
    try:
        audio = soundfile.SoundFile(source.source)
    except soundfile.LibsndfileError:
        return None
    with audio:
        # A recorder that streams may leave 0 as the size, where FFmpeg reads on to the end.
        if audio.format in (*LOSSY_FORMATS, "RAW") or not audio.seekable() or not audio.frames:
            return None
        # libsndfile shortens a cut WAV or AIFF without complaint, but logs it.
        cut = re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", audio.extra_info)
        if cut and int(cut[2]) + 8 < int(cut[1]) < UNKNOWN_LENGTH:
            raise AudioError(source, "truncated audio", f"{cut[2]} of {cut[1]} bytes")
        try:
            audio.seek(audio.frames - 1)
            audio.read(1)
        except soundfile.LibsndfileError:
            raise AudioError(source, "truncated audio", "its end cannot be read") from None
        return Shape(audio.samplerate, audio.frames, audio.channels, seekable=True)
