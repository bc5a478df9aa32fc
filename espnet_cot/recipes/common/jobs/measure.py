"""A shard of clips or texts, through one model that measures them."""

from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.console.errors import UserError
from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import read_wav
from espnet_cot.files.records import write_lines
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.common.results.measuring import REFUSAL, Item
from espnet_cot.scoring.measures import RATE, Measure


def measure_items(
    measure: Measure, batch_size: int, ngpu: int, items: Sequence[tuple[str, Item]], folder: Path
) -> None:
    device, records = pick_device(ngpu), []
    try:
        model = measure.load(device)
    except UserError as error:
        (folder / REFUSAL).write_text(str(error))
        items = []
    for batch in in_batches(items, batch_size, "items"):
        values = model([read_wav(item, RATE) if isinstance(item, Path) else item for _, item in batch])
        records += [{"digest": digest, "value": value} for (digest, _), value in zip(batch, values, strict=True)]
    write_lines(folder / RECORDS, records)
