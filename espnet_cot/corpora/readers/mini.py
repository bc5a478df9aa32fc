"""`mini`'s recorded batches."""

from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.mini import UTTERANCES
from espnet_cot.files.records import read_json
from espnet_cot.files.stamps import AUDIO, Work


def read_mini(batches: list[Work], ledger: Ledger) -> None:
    for batch in batches:
        for call, utterances in read_json(batch.folder / UTTERANCES).items():
            audio, rows = Audio.file(call, batch.folder / AUDIO / f"{call}.flac"), []
            for number, utterance in enumerate(utterances, 1):
                custom = {"role": utterance.pop("role"), "set": batch.settings["set"]}
                custom |= {label: utterance.pop(label) for label in ("subset", "needed_word") if label in utterance}
                rows.append(Row(call, audio, custom=custom, id=f"{call}-{number}", **utterance))
            ledger.add(call, rows)
