"""A conversation's earlier turns as text, within a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import PositiveInt

from espnet_cot.config.section import Section

HISTORY = "<history>"  # among an example's fields, where no text of a user's can have this name
MARKERS = ("user", "agent")


class Said(NamedTuple):
    role: str  # one of MARKERS; the agent is whoever replies
    text: str


History = tuple[Said, ...]  # the oldest first


@dataclass(frozen=True)
class Fitted:
    turns: list[tuple[str, list[int]]]  # each role and its pieces
    cut_pieces: int  # of the last turns, for the budget's sake


class HistorySettings(Section):
    turns: PositiveInt = 6
    max_pieces: PositiveInt = 256

    def fit(self, history: Sequence[Said], encode: Callable[[str], list[int]]) -> Fitted:
        """The oldest turns go first, and go whole. Only the last one, if it alone is too long, loses its start."""
        turns = [(said.role, encode(said.text)) for said in history[-self.turns :]]
        left = whole = sum(len(pieces) for _, pieces in turns)
        while left > self.max_pieces and len(turns) > 1:
            left -= len(turns.pop(0)[1])
        kept = [(role, pieces[-self.max_pieces :]) for role, pieces in turns]
        return Fitted(kept, whole - min(left, self.max_pieces))
