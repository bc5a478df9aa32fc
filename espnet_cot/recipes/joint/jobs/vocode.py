"""A shard of recordings, passed through the vocoder: the floor."""

from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.data.audio import write_wav
from espnet_cot.data.manifests import Utterance
from espnet_cot.files.records import write_lines
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.models.joint.vocoder import Vocoder
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import AUDIO
from espnet_cot.recipes.common.turn_audio import file_stem, levelled_turns
from espnet_cot.recipes.joint.settings import Settings


def vocode(settings: Settings, data: Path, ngpu: int, utterances: Sequence[Utterance], folder: Path) -> None:
    log_mel, vocoder, records = LogMel(settings.mel), Vocoder(settings.vocoder, settings.mel, pick_device(ngpu)), []
    for batch, clips in levelled_turns(data, utterances, settings.mel.rate, 32, "utterances"):
        for each, real, vocoded in zip(batch, clips, vocoder.decode([log_mel(clip) for clip in clips]), strict=True):
            stem = f"{AUDIO}/{file_stem(each.id)}"
            write_wav(folder / f"{stem}.real.wav", real, settings.mel.rate)
            write_wav(folder / f"{stem}.vocoded.wav", vocoded, settings.mel.rate)
            record = {"id": each.id, "transcripts": [], "audio": [f"{stem}.vocoded.wav"], "real": f"{stem}.real.wav"}
            records.append(record)
    write_lines(folder / RECORDS, records)
