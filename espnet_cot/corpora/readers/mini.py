"""`mini`'s recorded batches."""

from collections.abc import Mapping
from pathlib import Path

from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.mini import AUDIO, UTTERANCES
from espnet_cot.files.records import read_json


def read_mini(sets: Mapping[Path, str], ledger: Ledger) -> None:
    """`sets` holds that of each batch, by its folder."""
    for folder, set_name in sets.items():
        for call, utterances in read_json(folder / UTTERANCES).items():
            audio, rows = Audio.file(call, folder / AUDIO / f"{call}.flac"), []
            for number, utterance in enumerate(utterances, 1):
                custom = {"role": utterance.pop("role"), "set": set_name, "synthetic": True}
                custom |= {label: utterance.pop(label) for label in ("subset", "needed_word") if label in utterance}
                rows.append(Row(call, audio, custom=custom, id=f"{call}-{number}", **utterance))
            ledger.add(call, rows)
