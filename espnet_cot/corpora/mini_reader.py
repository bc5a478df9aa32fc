"""Reads `mini`'s recorded batches."""

from espnet_cot.corpora.ledger import Ledger
from espnet_cot.corpora.mini import UTTERANCES
from espnet_cot.data.manifests import Utterance
from espnet_cot.data.recordings import describe
from espnet_cot.files.records import read_json
from espnet_cot.files.stamps import AUDIO, Work


def read_mini(batches: list[Work]) -> Ledger:
    ledger = Ledger()
    for batch in batches:
        for call, rows in read_json(batch.folder / UTTERANCES).items():
            ledger.add_recording(describe(call, batch.folder / AUDIO / f"{call}.flac"))
            for number, row in enumerate(rows, 1):
                custom = {"role": row.pop("role"), "set": batch.settings["set"]}
                ledger.add(call, Utterance(f"{call}-{number}", conversation=call, recording=call, custom=custom, **row))
    return ledger
