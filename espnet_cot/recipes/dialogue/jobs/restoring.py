"""A shard of texts, given their case and punctuation."""

from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.console.progress import in_batches
from espnet_cot.corpora.punctuation import Restorer
from espnet_cot.files.records import write_lines
from espnet_cot.pipeline.shards import RECORDS


def restore(model: str, ngpu: int, texts: Sequence[str], folder: Path) -> None:
    restorer = Restorer(model, pick_device(ngpu))
    write_lines(
        folder / RECORDS,
        ({"text": text} for batch in in_batches(texts, 32, "turns") for text in restorer.restore(batch)),
    )
