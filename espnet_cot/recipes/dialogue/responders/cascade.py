"""Replies from models that were never trained on the corpus: Whisper, then a chat model, then a VITS voice."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import fingerprint, seed_from
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models.external.piper import SeededVoice, locate_voice
from espnet_cot.models.speechlm.decoding.cleanup import clean
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.transcripts import given_transcripts
from espnet_cot.recipes.dialogue.systems import System

if TYPE_CHECKING:
    from espnet_cot.models.external.chat import ChatModel


@dataclass(frozen=True)
class CascadeResponder:
    recipe: Recipe
    system: System
    set_name: str

    def plan(self) -> Plan:
        settings, cascade = self.system.settings, self.system.settings.cascade
        made_from = {
            "decode": settings.decode.for_outputs(),
            "test": settings.test,
            "cascade": cascade,
            "files": [weights_digest(name) for name in (cascade.asr, cascade.llm, cascade.voice)],
        }
        inputs = artifacts.data(self.set_name), artifacts.units(self.set_name)  # the units change with the audio
        return self.recipe.plan(artifacts.decoded(self.system.tag, self.set_name), made_from, *inputs)

    def fetch(self) -> None:

        settings = self.system.settings
        locate_voice(settings.cascade.voice)
        fetch_model(settings.cascade.llm)
        if not settings.test.gives_transcript:
            fetch_model(settings.cascade.asr)

    def decode(self, exchanges: Sequence[Exchange], folder: Path) -> None:
        from espnet_cot.accel.devices import count_parameters, pick_device
        from espnet_cot.models.external.chat import ChatModel
        from espnet_cot.models.external.whisper import Whisper

        settings, data = self.system.settings, self.recipe.path(artifacts.data(self.set_name))
        device, given = pick_device(self.recipe.flags.ngpu), given_transcripts(read_exchanges(data), settings.test)
        chat, whisper = (
            ChatModel(settings.cascade.llm, device),
            None if given else Whisper(settings.cascade.asr, device),
        )
        models = [chat.model, *([whisper.model] if whisper else [])]
        watch = Stopwatch(sum(map(count_parameters, models)) + self.synthesizer(device).parameters)
        recordings, records = read_recordings(data), []
        manner = settings.cascade.model_dump(include={"voice", "voice_noise", "voice_length"})
        voice = fingerprint(manner, weights_digest(settings.cascade.voice), settings.decode.seed)
        for batch in watch.in_batches(exchanges, settings.decode.batch_size, lambda exchange: exchange.id):
            own: list[Record] = [{"id": exchange.id, "texts": {}} for exchange in batch]
            if whisper:
                clips = [read_turn(recordings[each.turn.recording], each.turn, whisper.sample_rate) for each in batch]
                transcripts = [
                    self._add_text(record, "transcript", heard, False, {})
                    for record, heard in zip(own, whisper.hear(clips), strict=True)
                ]
            else:
                transcripts = [record.setdefault("given_transcript", given[record["id"]]) for record in own]
            for record, transcript, reply in zip(
                own, transcripts, self._replies(chat, batch, transcripts), strict=True
            ):
                record["spoken_text"] = self._add_text(record, "reply", *reply, {"transcript": transcript})
                record["samples_truncated"] = [False] * settings.decode.samples
                record["voice"] = voice  # so that another voice outdates stage 10, though the texts come out the same
            records += own
        write_lines(folder / RECORDS, records)
        watch.write(folder)

    def synthesizer(self, device: str) -> "SeededVoice":

        cascade = self.system.settings.cascade
        return SeededVoice(cascade.voice, cascade.voice_noise, cascade.voice_length)

    def samples(self, records: Sequence[Record]) -> list[list[tuple[str, int]]]:
        seed = self.system.settings.decode.seed
        return [
            [(record["spoken_text"], seed_from(seed, record["id"], n)) for n in range(len(record["samples_truncated"]))]
            for record in records
        ]

    def _replies(self, chat: "ChatModel", batch: Sequence[Exchange], transcripts: list[str]) -> list[tuple[str, bool]]:
        from espnet_cot.models.speechlm.decoding.sampling import choose, uniform_draws

        decode, prompt = self.system.settings.decode, self.system.settings.cascade.prompt
        draws = uniform_draws([(decode.seed, exchange.id, "reply") for exchange in batch], (decode.max_text_pieces,))
        return chat.answer(
            [[{"role": "system", "content": prompt}, {"role": "user", "content": text}] for text in transcripts],
            decode.max_text_pieces,
            lambda logits, step: choose(logits, decode.reply, draws[:, step].to(logits.device)),
        )

    def _add_text(self, record: Record, field: str, raw: str, truncated: bool, earlier: dict[str, str]) -> str:
        cleaned = clean(field, raw, earlier, self.system.settings.decode.cleanup)
        record["texts"][field] = {"raw": raw, "cleaned": cleaned, "truncated": truncated}
        return cleaned
