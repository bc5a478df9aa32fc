"""Our tokenizer and our judge."""

from pathlib import Path

from benchmarks.peers import workload
from benchmarks.peers.workload import DEVICE, Measured, Replies
from espnet_cot.data.audio import Samples
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.scoring.settings import ScoreSettings
from espnet_cot.units.transformers_codecs import Mimi


def tokenize(folder: Path, batch_size: int | None = None) -> Measured:
    encode = Mimi(workload.UNITS, DEVICE).encode
    return workload.encoding(
        (lambda clips: [encode([clip])[0] for clip in clips]) if batch_size == 1 else encode, folder
    )


def score(replies: Replies, precision: str = "float32", batch_size: int | None = None) -> Measured:
    judge, size = Whisper(workload.JUDGE, DEVICE, precision), batch_size or ScoreSettings().batch_size

    def hear(clips: list[Samples]) -> list[str]:
        return [text for start in range(0, len(clips), size) for text in judge.hear(clips[start : start + size])]

    return workload.scoring(hear, replies)
