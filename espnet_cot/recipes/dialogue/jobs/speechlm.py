"""A shard of exchanges, decoded by a SpeechLM."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from espnet_cot.accel.devices import count_parameters, pick_device
from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.files.records import Record, write_lines
from espnet_cot.models.speechlm.decoding.decoder import Decoder
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset, prompt_rng
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT, VOICE, modality_of
from espnet_cot.models.speechlm.sequences.render import Fields, Value
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.cost import Stopwatch
from espnet_cot.recipes.dialogue.drafts import read_drafts
from espnet_cot.recipes.dialogue.responders.speechlm import DEFAULT_VOICE, SpeechLmResponder, sample_name
from espnet_cot.recipes.dialogue.responders.transcripts import given_transcripts
from espnet_cot.recipes.dialogue.stages.tokenize import open_units
from espnet_cot.units.store import Units, write_shard


def decode(responder: SpeechLmResponder, exchanges: Sequence[Exchange], folder: Path) -> None:
    recipe, system, set_name = responder.recipe, responder.system, responder.set_name
    settings = system.settings
    bundle = Bundle.load(responder.model_folder, pick_device(recipe.flags.ngpu)).for_decoding(settings.decode.precision)
    chain = recipe.chains[system.chain] if responder.has_own_chain else bundle.description.chain
    whole_set = read_exchanges(recipe.path(artifacts.data(set_name)))
    drafts = read_drafts(recipe, set_name, by=parts) if (parts := bundle.description.parts) else None
    units, voice_frames = open_units(recipe, set_name), bundle.description.voice_frames
    examples = ChainDataset(TurnTable.of(whole_set), units, voice_frames, drafts)
    if drafts is not None:
        bundle.prepare_for_chain(chain, [chain], voice_frames)  # it can run a task that it was never trained for
    if settings.test.texts_only:
        if not (written := _written_part(chain)):
            raise UserError(f"{system.name}: its chain writes no text, so test.texts_only must be false")
        chain = written
    transcripts, decoder = given_transcripts(whole_set, settings.test), bundle.decoder(settings.decode)
    if transcripts and TRANSCRIPT not in chain.all_fields:
        raise UserError(f"{system.name}: its chain has no transcript for `test` to replace")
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


def _written_part(chain: Chain) -> Chain | None:
    links = [link for link in chain.links if modality_of(link.target) == "text"]
    return chain.with_links(links) if links else None


def _converse(
    decoder: Decoder,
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
    if not (texts_only := _written_part(chain)):
        return
    for padded in itertools.zip_longest(*conversations.values()):
        wave = [exchange for exchange in padded if exchange]
        inputs = {exchange.id: given(exchange) for exchange in wave}
        decoded = decoder.decode(texts_only, inputs)
        for exchange in wave:
            texts = {**inputs[exchange.id], **{name: text.cleaned for name, text in decoded[exchange.id].texts.items()}}
            sides = {TRANSCRIPT: ("user", exchange.turn.id), REPLY: ("agent", exchange.reply.id)}
            own_texts |= {side: text for name, side in sides.items() if isinstance(text := texts.get(name), str)}
