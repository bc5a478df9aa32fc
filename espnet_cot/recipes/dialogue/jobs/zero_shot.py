"""A shard of exchanges, heard by Whisper and answered by a chat model."""

from collections.abc import Sequence
from pathlib import Path

from espnet_cot.accel.devices import count_parameters, pick_device
from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models.external.chat import ChatModel
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.models.speechlm.decoding.cleanup import clean
from espnet_cot.models.speechlm.decoding.sampling import choose, uniform_draws
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.dialogue.responders.transcripts import given_transcripts
from espnet_cot.recipes.dialogue.responders.zero_shot import ZeroShotResponder
from espnet_cot.recipes.dialogue.settings import Settings


def decode(responder: ZeroShotResponder, exchanges: Sequence[Exchange], folder: Path) -> None:
    settings, data = responder.system.settings, responder.recipe.path(artifacts.data(responder.set_name))
    device, given = pick_device(responder.recipe.flags.ngpu), given_transcripts(read_exchanges(data), settings.test)
    chat, whisper = (
        ChatModel(settings.cascade.llm, device),
        None if given else Whisper(settings.cascade.asr, device),
    )
    models = [chat.model, *([whisper.model] if whisper else [])]
    watch = Stopwatch(sum(map(count_parameters, models)) + responder.synthesizer(device).parameters)
    recordings, records = read_recordings(data), []
    manner = settings.cascade.model_dump(include={"voice", "voice_noise", "voice_length"})
    voice = fingerprint(manner, weights_digest(settings.cascade.voice), settings.decode.seed)
    for batch in watch.in_batches(exchanges, settings.decode.batch_size, lambda exchange: exchange.id):
        answers: list[Record] = [{"id": exchange.id, "texts": {}} for exchange in batch]
        if whisper:
            clips = [read_turn(recordings[each.turn.recording], each.turn, whisper.sample_rate) for each in batch]
            transcripts = [
                _add_text(settings, record, TRANSCRIPT, heard, False, {})
                for record, heard in zip(answers, whisper.hear(clips), strict=True)
            ]
        else:
            transcripts = [record.setdefault("given_transcript", given[record["id"]]) for record in answers]
        for record, transcript, reply in zip(
            answers, transcripts, _replies(settings, chat, batch, transcripts), strict=True
        ):
            record["spoken_text"] = _add_text(settings, record, REPLY, *reply, {TRANSCRIPT: transcript})
            record["samples_truncated"] = [False] * settings.decode.samples
            record["voice"] = voice  # so that another voice outdates stage 10, though the texts come out the same
        records += answers
    write_lines(folder / RECORDS, records)
    watch.write(folder)


def _replies(
    settings: Settings, chat: ChatModel, batch: Sequence[Exchange], transcripts: list[str]
) -> list[tuple[str, bool]]:
    decode, prompt = settings.decode, settings.cascade.prompt
    draws = uniform_draws([(decode.seed, exchange.id, "reply") for exchange in batch], (decode.max_text_pieces,))
    return chat.answer(
        [[{"role": "system", "content": prompt}, {"role": "user", "content": text}] for text in transcripts],
        decode.max_text_pieces,
        lambda logits, step: choose(logits, decode.reply, draws[:, step].to(logits.device)),
    )


def _add_text(
    settings: Settings, record: Record, field: str, raw: str, truncated: bool, earlier: dict[str, str]
) -> str:
    cleaned = clean(field, raw, earlier, settings.decode.cleanup)
    record["texts"][field] = {"raw": raw, "cleaned": cleaned, "truncated": truncated}
    return cleaned
