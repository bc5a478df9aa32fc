"""Replies from a trained SpeechLM, and the human replies as its speech tokenizer renders them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.data.marks import require_unseen
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset, prompt_rng
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT, VOICE, modality_of
from espnet_cot.models.speechlm.sequences.render import Fields, Value
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import Plan, shards_in
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.dialogue.drafts import read_drafts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.transcripts import given_transcripts
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer, identity_of, load_tokenizer_of, open_units
from espnet_cot.recipes.dialogue.starting_point import fetch_start, speechlm_folder, starting_point
from espnet_cot.recipes.dialogue.systems import System
from espnet_cot.units.store import Units, UnitStore, write_shard

if TYPE_CHECKING:
    from espnet_cot.models.speechlm.decoding.decoder import Decoder
    from espnet_cot.scoring.selection import Synthesizer

DEFAULT_VOICE = "/voice"  # in the store beside the samples, where the model's own prompt was used


def sample_name(exchange: str, number: int) -> str:
    return f"{exchange}/{number}"


@dataclass(frozen=True)
class CodecResponder:
    """It has nothing to decode: a record's `id` and `sample` name an exchange and its reply."""

    recipe: Recipe
    system: System
    set_name: str

    def fetch(self) -> None:
        fetch_tokenizer(self.recipe)

    def synthesizer(self, device: str) -> "Synthesizer":
        return load_tokenizer_of(self.recipe, self.set_name, device)

    def samples(self, records: Sequence[Record]) -> list[list[Units]]:
        units = open_units(self.recipe, self.set_name)
        return [[units[record["sample"]]] for record in records]


class SpeechLmResponder(CodecResponder):
    def fetch(self) -> None:
        super().fetch()
        if self._model is None:
            fetch_start(self.recipe)

    def plan(self) -> Plan:
        recipe, settings, model = self.recipe, self.system.settings, self._model
        made_from = {"decode": settings.decode.for_outputs(), "test": settings.test}
        if model is None:
            made_from["starting_point"] = starting_point(recipe)
        else:
            recipe.stamp(model)
        if settings.test.voice == "default":
            made_from["stores"] = DEFAULT_VOICE
        if self._has_own_chain:
            made_from["chain"] = recipe.chains[self.system.chain]
        description, inputs = (
            Description.read(self._folder),
            [artifacts.data(self.set_name), artifacts.units(self.set_name)],
        )
        description.require_tokenizer(identity_of(recipe, self.set_name), self._folder)
        inputs += [artifacts.drafts(self.set_name)] * bool(description.parts)
        require_unseen(self._folder, recipe.path(artifacts.data(self.set_name)))
        # Another --tag may have made the model's inputs again. Each run checks the models of its own systems.
        return recipe.plan(artifacts.decoded(self.system.tag, self.set_name), made_from, *inputs, as_it_is=model)

    def decode(self, exchanges: Sequence[Exchange], folder: Path) -> None:
        from espnet_cot.accel.devices import count_parameters, pick_device
        from espnet_cot.models.speechlm.folder import Bundle

        recipe, settings = self.recipe, self.system.settings
        bundle = Bundle.load(self._folder, pick_device(recipe.flags.ngpu)).for_decoding(settings.decode.precision)
        chain = recipe.chains[self.system.chain] if self._has_own_chain else bundle.description.chain
        whole_set = read_exchanges(recipe.path(artifacts.data(self.set_name)))
        drafts = read_drafts(recipe, self.set_name) if bundle.description.parts else None
        units, voice_frames = open_units(recipe, self.set_name), bundle.description.voice_frames
        examples = ChainDataset(TurnTable.of(whole_set), units, voice_frames, drafts)
        if drafts is not None:
            bundle.prepare_for_chain(chain, [chain], voice_frames)  # it can run a task that it was never trained for
        transcripts, decoder = given_transcripts(whole_set, settings.test), bundle.decoder(settings.decode)
        if transcripts and TRANSCRIPT not in chain.all_fields:
            raise UserError(f"{self.system.name}: its chain has no transcript for `test` to replace")
        watch, records = Stopwatch(count_parameters(bundle.model)), []

        own_texts: dict[tuple[str, str], str] = {}

        def given(exchange: Exchange) -> dict[str, Value]:
            fields = examples.fields(exchange, chain.inputs, prompt_rng(exchange))
            fields |= examples.history(exchange, chain, own_texts)
            wants_default = VOICE in fields and (settings.test.voice == "default" or not len(fields[VOICE]))
            if wants_default and bundle.voice is not None:
                fields[VOICE] = bundle.voice
            elif wants_default and drafts is not None:
                fields[VOICE] = ""
            return fields | ({TRANSCRIPT: transcripts[exchange.id]} if transcripts else {})

        if chain.history and settings.test.history == "own":
            _converse(decoder, chain, given, whole_set, exchanges, own_texts)

        def samples() -> Iterator[tuple[str, Units]]:
            # Several batches at a time, for the decoder to group by length.
            for batch in watch.in_batches(exchanges, 8 * settings.decode.batch_size, lambda exchange: exchange.id):
                inputs = {exchange.id: given(exchange) for exchange in batch}
                for name, decoded in decoder.decode(chain, inputs).items():
                    known = inputs[name] | {field: text.cleaned for field, text in decoded.texts.items()}
                    record: Record = {
                        "id": name,
                        "texts": {field: asdict(text) for field, text in decoded.texts.items()},
                        "spoken_text": known.get(chain.links[-1].spoken_field or ""),
                        "samples_truncated": [sample.truncated for sample in decoded.samples],
                    }
                    if chain.fields:  # which tell stage 11 where the truths are
                        record["fields"] = chain.model_dump()["fields"]
                    if chain.history:
                        record["history_cut"] = bundle.renderer.fitted(chain, known).cut_pieces
                    records.append(record | ({"given_transcript": transcripts[name]} if transcripts else {}))
                    yield from ((sample_name(name, n), sample.units) for n, sample in enumerate(decoded.samples, 1))
                    if VOICE in known and known[VOICE] is bundle.voice:
                        records[-1]["default_voice"] = True
                        yield name + DEFAULT_VOICE, bundle.voice

        write_shard(folder, bundle.model.vocabulary.streams, samples())
        write_lines(folder / RECORDS, records)
        watch.write(folder)

    def samples(self, records: Sequence[Record]) -> list[list[Units]]:
        units = self.store
        return [[units[sample_name(r["id"], n + 1)] for n in range(len(r["samples_truncated"]))] for r in records]

    @property
    def store(self) -> UnitStore:
        return UnitStore(shards_in(self.recipe.path(artifacts.decoded(self.system.tag, self.set_name))))

    @property
    def _has_own_chain(self) -> bool:
        return self.system.chain != self.system.owner.chain or not self.system.entry.stage_8

    @property
    def _model(self) -> Artifact | None:
        """None for the model that conf starts from."""
        if self.system.entry.stage_8:
            return artifacts.model(self.system.owner.tag)
        if not self.system.settings.model.starts_from_speechlm and not self.recipe.pretrain_mix:
            raise UserError(
                f"{self.system.name}: with neither stage 7 nor model.init, there is no model before stage 8"
            )
        return artifacts.PRETRAINED if self.recipe.pretrain_mix else None

    @property
    def _folder(self) -> Path:
        folder = self.recipe.path(self._model) if self._model else speechlm_folder(self.recipe)
        assert folder is not None
        return folder


def _converse(
    decoder: "Decoder",
    chain: Chain,
    given: Callable[[Exchange], Fields],
    whole_set: Sequence[Exchange],
    shard: Sequence[Exchange],
    own_texts: dict[tuple[str, str], str],
) -> None:
    """Fill `own_texts` for a shard's conversations, from their start: all first exchanges, then all second ones."""
    conversations: dict[str, list[Exchange]] = {exchange.turn.conversation: [] for exchange in shard}
    for exchange in whole_set[: shard[-1].place]:
        conversations.get(exchange.turn.conversation, []).append(exchange)
    if not (links := [link for link in chain.links if modality_of(link.target) == "text"]):
        return
    texts_only = chain.with_links(links)
    for padded in itertools.zip_longest(*conversations.values()):
        wave = [exchange for exchange in padded if exchange]
        inputs = {exchange.id: given(exchange) for exchange in wave}
        decoded = decoder.decode(texts_only, inputs)
        for exchange in wave:
            texts = {**inputs[exchange.id], **{name: text.cleaned for name, text in decoded[exchange.id].texts.items()}}
            sides = {TRANSCRIPT: ("user", exchange.turn.id), REPLY: ("agent", exchange.reply.id)}
            own_texts |= {side: text for name, side in sides.items() if isinstance(text := texts.get(name), str)}
