"""The two jobs: a model answers recordings, and the judge hears its speech. Each loads its model once."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import espnet_cot
from espnet_cot.accel.devices import pick_device
from espnet_cot.console.errors import UserError
from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import read_wav
from espnet_cot.data.clips import Clip
from espnet_cot.evaluation.candidates import Candidate
from espnet_cot.evaluation.store import Items, Store
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.scoring.measures import RATE, Measure

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel
    from espnet_cot.api.joint import JointModel


def decode(candidate: Candidate, ngpu: int, store: Store, items: Items) -> None:
    """A file that the model refuses gets an `error`, without its path, which may change."""
    model = espnet_cot.load(candidate.name, ngpu=ngpu, settings=candidate.overrides)
    if candidate.replying:
        model.require_dialogue(candidate.replying.given)
    for batch in in_batches(items, model.settings.decode.batch_size, "recordings"):
        clips = {}
        for digest, path in batch:
            try:
                clips[digest] = model.listen(path, allow_silence=not candidate.replying)
            except UserError as error:
                store.put(digest, {"error": str(error).removeprefix(f"{path}: ")})
        if clips:
            for digest, record in zip(clips, _records(model, candidate, clips, store), strict=True):
                store.put(digest, record)


def _records(
    model: "DialogueModel | JointModel", candidate: Candidate, clips: dict[str, Clip], store: Store
) -> Iterator[Record]:
    """Any audio is saved before its record, so a record shows that both are whole."""
    if not (replying := candidate.replying):
        yield from ({TRANSCRIPT: text} for text in model.transcribe_all([*clips.values()]))
        return
    voice = Path(replying.voice) if replying.voice else None
    for digest, response in zip(clips, model.respond_all([*clips.values()], voice, replying.given), strict=True):
        if response.audio:
            response.audio.save(store.audio(digest))
        texts = {TRANSCRIPT: response.transcript, REPLY: response.reply}
        yield {**texts, "has_audio": bool(response.audio), "truncated": response.truncated}


def hear(judge: Measure, batch_size: int, ngpu: int, store: Store, items: Items) -> None:
    transcribe = judge.load(pick_device(ngpu))
    for batch in in_batches(items, batch_size, "replies"):
        for (digest, _), heard in zip(batch, transcribe([read_wav(path, RATE) for _, path in batch]), strict=True):
            store.put(digest, {"heard": heard})
