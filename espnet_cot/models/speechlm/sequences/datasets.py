"""A set's exchanges as the fields of a chain, with voice prompts drawn from the speaker's other turns."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import Exchange, Utterance
from espnet_cot.data.turn_table import Lazy, TurnTable
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.chat_render import ChatRenderer
from espnet_cot.models.speechlm.sequences.corrections import corrected
from espnet_cot.models.speechlm.sequences.fields import DRAFT, TRANSCRIPT, VOICE, Field
from espnet_cot.models.speechlm.sequences.history import HISTORY, MARKERS, History, Said
from espnet_cot.models.speechlm.sequences.render import Fields, Renderer, Value
from espnet_cot.training.batching import Indexes
from espnet_cot.units.store import Units

SIGNATURE_REPLIES = 20  # by which a learnt voice is known
TYPICAL_TURNS = 200


class ChainDataset:
    def __init__(
        self, table: TurnTable, units: Mapping[str, Units], voice_frames: int, drafts: Mapping[str, str] | None = None
    ) -> None:
        self.table, self.units, self.voice_frames, self.drafts = table, units, voice_frames, drafts

    def of(self, chain: Chain) -> Lazy[Exchange]:
        return self.table.exchanges if chain.examples == "exchanges" else self.table.single_turns

    def fields(self, exchange: Exchange, wanted: Mapping[str, Field], rng: np.random.Generator) -> dict[str, Value]:
        return {name: self._value(exchange, name, field, rng) for name, field in wanted.items()}

    def history(self, exchange: Exchange, chain: Chain, made: Mapping[tuple[str, str], str] | None = None) -> Fields:
        """The field that holds it, if the chain has one. `made` has texts, by role and turn, to stand for the truth."""
        if chain.history is None:
            return {}
        said = []
        for turn in itertools.islice(self.table.turns_before(exchange), chain.history.turns):
            role = "agent" if turn.speaker == exchange.reply.speaker else "user"
            # Where both sides reply, the model may have met a turn only in the other role.
            texts = (made[each, turn.id] for each in (role, *MARKERS) if made and (each, turn.id) in made)
            said.append(Said(role, next(texts, turn.text)))
        return {HISTORY: tuple(reversed(said))}

    def typical_voice(self) -> Units:
        """A prompt from the speaker who replies most."""
        longest = None
        for units in (self.units[reply.id][: self.voice_frames] for reply in self.table.commonest_replies()):
            if longest is None or len(units) > len(longest):
                longest = units
            if len(longest) == self.voice_frames:
                break
        assert longest is not None  # a set is never empty
        return longest

    def _value(self, exchange: Exchange, name: str, field: Field, rng: np.random.Generator) -> str | Units:
        turn = field.turn_in(exchange)
        if field.modality == "speech":
            return self.units[turn.id]
        if field.modality == "voice":
            other = self.voice_turn(turn, rng)
            return self.units[other.id][: self.voice_frames] if other else self.units[turn.id][:0]
        return self.drafts[turn.id] if name == DRAFT and self.drafts is not None else field.text_in(exchange)

    def voice_turn(self, reply: Utterance, rng: np.random.Generator) -> Utterance | None:
        """Another turn by the same speaker, whose start is the voice prompt. It holds none of the reply's audio."""
        turns = self.table.turns_in(reply.voice)
        first = int(rng.integers(len(turns)))
        for turn in (turns[(first + step) % len(turns)] for step in range(len(turns))):
            if not turn.overlaps(reply):
                return turn
        return None


class BaseDataset(ChainDataset):
    """As the base model is trained on them: a transcript corrects its draft, and a voice is a name."""

    def __init__(self, plain: ChainDataset, learn_voices: Sequence[str]) -> None:
        super().__init__(plain.table, plain.units, plain.voice_frames, plain.drafts)
        self._voices = {name.casefold(): name for name in learn_voices}

    def voice_of(self, reply: Utterance) -> str:
        """Empty if it is not one to learn."""
        labels = (str(label).casefold() for label in (reply.speaker, reply.custom.get("role")))
        return next((self._voices[label] for label in labels if label in self._voices), "")

    def typical_turns(self) -> list[Units]:
        exchanges = self.table.exchanges
        return [self.units[each.turn.id] for each in exchanges[:: 1 + len(exchanges) // TYPICAL_TURNS]]

    def speech_of(self, voice: str) -> Units:
        """Its first replies, end to end."""
        replies = (each.reply for each in self.table.exchanges if self.voice_of(each.reply) == voice)
        if not (first := list(itertools.islice(replies, SIGNATURE_REPLIES))):
            seen = (each.reply for each in self.table.exchanges[:1000])
            labels = sorted({str(label) for each in seen for label in (each.custom.get("role"), each.speaker) if label})
            raise UserError(
                f"model.learn_voices: no training reply has the speaker or role {voice}; "
                f"there are {', '.join(labels[:20])}"
            )
        return np.concatenate([self.units[reply.id] for reply in first])

    def fields(self, exchange: Exchange, wanted: Mapping[str, Field], rng: np.random.Generator) -> dict[str, Value]:
        fields = super().fields(exchange, {name: field for name, field in wanted.items() if name != VOICE}, rng)
        if DRAFT in fields and TRANSCRIPT in fields:
            fields[TRANSCRIPT] = corrected(str(fields[DRAFT]), exchange.turn.text)
        return fields | {VOICE: self.voice_of(exchange.reply)}


@dataclass(frozen=True)
class IndexedExamples:
    """One chain's examples in one set."""

    chain: Chain
    examples: ChainDataset
    exchanges: Sequence[Exchange]
    lengths: Indexes  # rows, with the longest voice prompt
    weight: float = 1.0


class Sizes(NamedTuple):
    rows: Indexes  # with the longest voice prompt
    history_cuts: Indexes  # pieces


def rendered_sizes(chain: Chain, examples: ChainDataset, renderer: Renderer) -> Sizes:
    """Each piece or frame adds one row, so only an empty example is rendered."""
    if isinstance(renderer, ChatRenderer):  # a template adds rows as it likes
        whole = (_rendered_size(chain, examples, renderer, exchange) for exchange in examples.of(chain))
        return Sizes(*np.fromiter(whole, np.dtype((np.int64, 2))).T)
    frames = np.zeros((examples.voice_frames, renderer.vocabulary.streams), np.uint16)
    nothing = {"text": "", "speech": frames[:0], "voice": frames}
    empty = {name: nothing[field.modality] for name, field in chain.all_fields.items()}
    spans = [span for sequence in chain.sequences for span in renderer.render(sequence, cast(Fields, empty))]
    uses = Counter(span.field for span in spans if span.field and span.field != VOICE)
    counted = {name: chain.all_fields[name] for name in uses}
    # A reply is the next turn, and then history.
    encode, rng = functools.lru_cache(256)(renderer.text.encode), np.random.default_rng(0)
    with_history = sum(sequence.history is not None for sequence in chain.sequences)

    def content(exchange: Exchange) -> tuple[int, int]:
        fields = examples.fields(exchange, counted, rng)
        rows = sum(uses[name] * len(encode(each) if isinstance(each, str) else each) for name, each in fields.items())
        if chain.history is None:
            return rows, 0
        fitted = chain.history.fit(cast(History, examples.history(exchange, chain)[HISTORY]), encode)
        return rows + with_history * sum(1 + len(pieces) for _, pieces in fitted.turns), fitted.cut_pieces

    rows, cuts = np.fromiter(map(content, examples.of(chain)), np.dtype((np.int64, 2))).T
    return Sizes(rows + sum(len(span.rows) for span in spans), cuts)


def _rendered_size(chain: Chain, examples: ChainDataset, renderer: Renderer, exchange: Exchange) -> tuple[int, int]:
    fields = examples.fields(exchange, chain.all_fields, np.random.default_rng(0))
    fields |= examples.history(exchange, chain)
    rows = sum(len(span.rows) for sequence in chain.sequences for span in renderer.render(sequence, fields))
    return rows, renderer.fitted(chain, fields).cut_pieces


def prompt_rng(exchange: Exchange) -> np.random.Generator:
    """What draws a test exchange's voice prompt: the same for every system."""
    return np.random.default_rng(seed_from(exchange.id))
