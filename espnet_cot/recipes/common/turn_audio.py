"""A set's turns as audio, at the level that models are given."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import Samples, level
from espnet_cot.data.manifests import Utterance
from espnet_cot.data.recordings import read_recordings, read_turn


def file_stem(name: str) -> str:
    return quote(name, safe="+")


def levelled_turns(
    data: Path, turns: Sequence[Utterance], rate: int, batch_size: int, unit: str = "turns"
) -> Iterator[tuple[Sequence[Utterance], list["Samples"]]]:

    recordings = read_recordings(data, turns)
    for batch in in_batches(turns, batch_size, unit):
        yield batch, [level(read_turn(recordings[turn.recording], turn, rate), rate) for turn in batch]
