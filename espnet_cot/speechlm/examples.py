"""A set's exchanges as the fields of a chain, with voice prompts drawn from the speaker's other turns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from espnet_cot.data.manifests import Exchange, Utterance
from espnet_cot.data.turn_table import Lazy, TurnTable
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.speechlm.chain import Chain
from espnet_cot.speechlm.render import Renderer
from espnet_cot.training.batching import Indexes
from espnet_cot.units.store import Units

ANY_RNG = np.random.default_rng(0)  # for fields that draw nothing


class Examples:
    def __init__(self, table: TurnTable, units: Mapping[str, Units], voice_frames: int) -> None:
        self.table, self.units, self.voice_frames = table, units, voice_frames

    def of(self, chain: Chain) -> Lazy[Exchange]:
        return self.table.exchanges if chain.examples == "exchanges" else self.table.single_turns

    def fields(self, exchange: Exchange, names: list[str], rng: np.random.Generator) -> dict[str, str | Units]:
        return {name: self._field(exchange, name, rng) for name in names}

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

    def _field(self, exchange: Exchange, name: str, rng: np.random.Generator) -> str | Units:
        match name:
            case "user_speech":
                return self.units[exchange.turn.id]
            case "reply_speech":
                return self.units[exchange.reply.id]
            case "voice":
                turn = self.voice_turn(exchange.reply, rng)
                return self.units[turn.id][: self.voice_frames] if turn else self.units[exchange.reply.id][:0]
        return text_field(exchange, name)

    def voice_turn(self, reply: Utterance, rng: np.random.Generator) -> Utterance | None:
        """Another turn by the same speaker, whose start is the voice prompt. It holds none of the reply's audio."""
        turns = self.table.turns_in(reply.voice)
        first = int(rng.integers(len(turns)))
        for turn in (turns[(first + step) % len(turns)] for step in range(len(turns))):
            if turn.recording != reply.recording or turn.end <= reply.start or turn.start >= reply.end:
                return turn
        return None


@dataclass(frozen=True)
class Indexed:
    """One chain's examples in one set."""

    chain: Chain
    examples: Examples
    exchanges: Sequence[Exchange]
    lengths: Indexes  # rows, with the longest voice prompt
    weight: float = 1.0


def rendered_length(chain: Chain, examples: Examples, exchange: Exchange, renderer: Renderer) -> int:
    fields = examples.fields(exchange, [name for name in chain.fields if name != "voice"], ANY_RNG)
    fields["voice"] = np.zeros((examples.voice_frames, renderer.vocabulary.streams), np.uint16)
    return sum(len(span.rows) for sequence in chain.sequences for span in renderer.render(sequence, fields))


def prompt_rng(exchange: Exchange) -> np.random.Generator:
    """What draws a test exchange's voice prompt: the same for every system."""
    return np.random.default_rng(seed_from(exchange.id))


def text_field(exchange: Exchange, name: str) -> str:
    text = {**exchange.turn.custom, "transcript": exchange.turn.text, "reply": exchange.reply.text}.get(name)
    if not isinstance(text, str):
        raise UserError(
            f"the chain names the field {name}, which turn {exchange.turn.id} lacks; fields are user_speech, "
            "transcript, reply, voice, reply_speech, and any text in a supervision's `custom`"
        )
    return text
