"""Decoding audio of any format that FFmpeg knows."""

from pathlib import Path

import av
import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, Seconds


class NoAudio(UserError):
    """A file that holds not one sample."""


def decode_file(path: Path, max_seconds: Seconds = np.inf) -> tuple[Samples, int]:
    """[samples, channels] and their rate. It stops just past `max_seconds`."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size == 0:
        raise NoAudio(f"{path}: the file is empty")
    blocks, rate, length = [], 0, 0
    try:
        # An empty protocol list keeps a playlist from opening other files or addresses.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise UserError(f"{path}: holds no audio")
            to_float = av.AudioResampler(format="flt")
            for frame in container.decode(audio=0):
                for block in to_float.resample(frame):
                    blocks.append(block.to_ndarray().reshape(block.samples, -1))
                    rate, length = block.sample_rate, length + block.samples
                if length > max_seconds * rate:
                    break
    except (av.FFmpegError, ValueError) as error:
        raise UserError(f"{path}: cannot be read as audio ({getattr(error, 'strerror', error)})") from None
    if not blocks:
        raise NoAudio(f"{path}: holds no audio")
    return np.concatenate(blocks).astype(np.float32, copy=False), rate
