"""Decoding audio of any format that FFmpeg knows."""

from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, Seconds

# Telephone systems save these with no header, so the suffix is all that tells FFmpeg's format and the rate.
HEADERLESS = {
    **dict.fromkeys((".ul", ".ulaw", ".mulaw", ".pcmu"), ("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw", ".pcma"), ("alaw", 8000)),
    ".sln": ("s16le", 8000),
    ".sln16": ("s16le", 16_000),
    ".gsm": ("gsm", None),
    ".g722": ("g722", None),
    ".g729": ("g729", None),
}


class NoAudio(UserError):
    """A file that holds not one sample."""


def decode_file(path: Path, max_seconds: Seconds = np.inf) -> tuple[Samples, int]:
    """[samples, channels] and their rate. It stops just past `max_seconds`."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size == 0:
        raise NoAudio(f"{path}: the file is empty")
    with path.open("rb") as file:
        return decode_open(file, str(path), max_seconds)


def decode_open(file: BinaryIO, name: str, max_seconds: Seconds = np.inf) -> tuple[Samples, int]:
    """The file may be in memory. `name` is for messages, and its suffix may tell the format."""
    blocks, rate, length = [], 0, 0
    try:
        with _opened(file, name) as container:
            if not container.streams.audio:
                raise UserError(f"{name}: holds no audio")
            to_float = av.AudioResampler(format="flt", threads=1)  # others would live until a garbage collection
            for frame in container.decode(audio=0):
                for block in to_float.resample(frame):
                    blocks.append(block.to_ndarray().reshape(block.samples, -1))
                    rate, length = block.sample_rate, length + block.samples
                if length > max_seconds * rate:
                    break
    except (av.FFmpegError, ValueError) as error:
        raise UserError(f"{name}: cannot be read as audio ({getattr(error, 'strerror', error)})") from None
    if not blocks:
        raise NoAudio(f"{name}: holds no audio")
    return np.concatenate(blocks).astype(np.float32, copy=False), rate


def holds_audio(path: Path) -> bool:
    try:
        with path.open("rb") as file, _opened(file, path.name) as container:
            return bool(container.streams.audio)
    except (av.FFmpegError, ValueError, OSError):
        return False


def _opened(file: BinaryIO, name: str) -> av.container.InputContainer:
    format_name, rate = HEADERLESS.get(Path(name).suffix.lower(), (None, None))
    if format_name:
        if file.read(4) == b"RIFF":  # the same codec in a WAV file
            format_name = rate = None
        file.seek(0)
    # An empty protocol list keeps a playlist from opening other files or addresses.
    options = {"protocol_whitelist": "none"} | ({"sample_rate": str(rate)} if rate else {})
    return av.open(file, "r", format=format_name, options=options)
