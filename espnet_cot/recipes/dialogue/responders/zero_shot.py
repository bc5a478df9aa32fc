"""Replies from models that were never trained on the corpus: Whisper, then a chat model, then a VITS voice."""

from collections.abc import Sequence

from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record
from espnet_cot.models.external.piper import SeededVoice, locate_voice
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.responders.responder import Responder


class ZeroShotResponder(Responder):
    job = "recipes.dialogue.jobs.zero_shot:decode"

    def plan(self) -> Plan:
        settings, cascade = self.system.settings, self.system.settings.cascade
        made_from = {
            "decode": settings.decode.for_outputs(),
            "test": settings.test,
            "cascade": cascade,
            "files": [weights_digest(name) for name in (cascade.asr, cascade.llm, cascade.voice)],
        }
        inputs = artifacts.data(self.set_name), artifacts.units(self.set_name)  # the units change with the audio
        return self.recipe.plan(self.decoded, made_from, *inputs)

    def fetch(self) -> None:
        settings = self.system.settings
        locate_voice(settings.cascade.voice)
        fetch_model(settings.cascade.llm)
        if not settings.test.gives_transcript:
            fetch_model(settings.cascade.asr)

    def synthesizer(self, device: str) -> SeededVoice:
        cascade = self.system.settings.cascade
        return SeededVoice(cascade.voice, cascade.voice_noise, cascade.voice_length)

    def samples(self, records: Sequence[Record]) -> list[list[tuple[str, int]]]:
        seed = self.system.settings.decode.seed
        return [
            [(record["spoken_text"], seed_from(seed, record["id"], n)) for n in range(len(record["samples_truncated"]))]
            for record in records
        ]
