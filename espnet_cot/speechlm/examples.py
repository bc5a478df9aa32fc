"""A set's exchanges as the fields of a chain, with voice prompts drawn from the speaker's other turns."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from espnet_cot.data.manifests import Exchange, Utterance, turns_of
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.speechlm.chain import Chain
from espnet_cot.speechlm.render import Renderer
from espnet_cot.training.batching import Indexes
from espnet_cot.units.store import Units


class Examples:
    def __init__(self, exchanges: list[Exchange], units: Mapping[str, Units], voice_frames: int) -> None:
        self.exchanges, self.units, self.voice_frames = exchanges, units, voice_frames
        self._turns = turns_of(exchanges)
        self._by_speaker: dict[str, list[Utterance]] = defaultdict(list)
        for turn in self._turns:
            self._by_speaker[turn.voice].append(turn)

    def of(self, chain: Chain) -> list[Exchange]:
        return self.exchanges if chain.examples == "exchanges" else [Exchange(t.id, t, t) for t in self._turns]

    def fields(self, exchange: Exchange, names: list[str], rng: np.random.Generator) -> dict[str, str | Units]:
        return {name: self._field(exchange, name, rng) for name in names}

    def typical_voice(self) -> Units:
        """A prompt from the speaker who replies most."""
        speaker = Counter(exchange.reply.voice for exchange in self.exchanges).most_common(1)[0][0]
        replies = (self.units[exchange.reply.id] for exchange in self.exchanges if exchange.reply.voice == speaker)
        return max(replies, key=lambda units: min(len(units), self.voice_frames))[: self.voice_frames]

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
        turns = self._by_speaker[reply.voice]
        first = rng.integers(len(turns))
        for turn in (turns[(first + step) % len(turns)] for step in range(len(turns))):
            if turn.recording != reply.recording or turn.end <= reply.start or turn.start >= reply.end:
                return turn
        return None


@dataclass(frozen=True)
class Indexed:
    """One chain's examples in one set."""

    chain: Chain
    examples: Examples
    exchanges: list[Exchange]
    lengths: Indexes  # rows, with the longest voice prompt
    weight: float = 1.0


def rendered_length(chain: Chain, examples: Examples, exchange: Exchange, renderer: Renderer) -> int:
    fields = examples.fields(exchange, chain.fields, np.random.default_rng(0))
    shortfall = examples.voice_frames - len(fields["voice"]) if "voice" in fields else 0
    spans = (span for sequence in chain.sequences for span in renderer.render(sequence, fields))
    return sum(len(span.rows) + shortfall * (span.field == "voice") for span in spans)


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
