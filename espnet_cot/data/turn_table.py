"""A set's turns and exchanges, read one at a time: only their numbers and places are held in memory."""

import io
import json
import mmap
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import numpy as np
import numpy.typing as npt

from espnet_cot.data.manifests import Exchange, Utterance, turns_of
from espnet_cot.files.records import Record, read_versioned, write_json

LINES = "lines.jsonl"  # the turns, then the exchanges
COLUMNS = "columns.npz"
NAMES = "names.json"
FORMAT = 1

Numbers = npt.NDArray[np.int64]
Item = TypeVar("Item")


class Lazy(Sequence[Item], Generic[Item]):
    def __init__(self, numbers: Numbers, make: Callable[[int], Item]) -> None:
        self.numbers, self._make = numbers, make

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        numbers: Any = self.numbers[index]
        return Lazy(numbers, self._make) if isinstance(index, slice | np.ndarray) else self._make(int(numbers))


class TurnTable:
    def __init__(
        self, lines: bytes | mmap.mmap, columns: Mapping[str, Numbers], names: Mapping[str, list[str]]
    ) -> None:
        self._lines, self._starts, self._pairs = lines, columns["starts"], columns["pairs"].reshape(-1, 2)
        self._voices, self._corpora, self._names = columns["voices"], columns["corpora"], names
        # A turn of a corpus without dialogue is stored as its own reply.
        self._dialogue = np.flatnonzero(self._pairs[:, 0] != self._pairs[:, 1])
        self.exchanges = Lazy(self._dialogue, self._exchange)
        self.single_turns = Lazy(np.arange(len(self._voices)), self._single_turn)

    @classmethod
    def of(cls, exchanges: Sequence[Exchange]) -> "TurnTable":
        pairs = ({"id": each.id, "turn": each.turn.id, "reply": each.reply.id} for each in exchanges)
        columns, names = _write_lines(lines := io.BytesIO(), turns_of(exchanges), pairs)
        return cls(lines.getvalue(), columns, names)

    @staticmethod
    def write(folder: Path, turns: Iterable[Utterance], exchanges: Iterable[Record] = ()) -> int:
        """From the records of a set's manifests. Returns the number of turns."""
        with (folder / LINES).open("wb") as lines:
            columns, names = _write_lines(lines, turns, exchanges)
        np.savez(folder / COLUMNS, allow_pickle=False, **columns)
        write_json(folder / NAMES, {"format": FORMAT, **names})
        return len(columns["voices"])

    @classmethod
    def open(cls, folder: Path) -> "TurnTable":
        with (folder / LINES).open("rb") as lines, np.load(folder / COLUMNS) as columns:
            return cls(
                mmap.mmap(lines.fileno(), 0, access=mmap.ACCESS_READ),
                dict(columns),
                read_versioned(folder / NAMES, FORMAT),
            )

    def turns_in(self, voice: str) -> Sequence[Utterance]:
        return Lazy(self._by_voice[voice], self._turn)

    def turns_before(self, exchange: Exchange) -> Iterator[Utterance]:
        """Those of its conversation's earlier exchanges, the latest first. Each comes once, though most are in two."""
        later = exchange.turn
        for earlier in map(self._exchange, reversed(range(exchange.place))):
            if earlier.turn.conversation != later.conversation:
                return
            for turn in (earlier.reply, earlier.turn):
                if turn.speaker != later.speaker or not turn.overlaps(later):
                    yield (later := turn)

    def commonest_replies(self) -> Sequence[Utterance]:
        """Of the voice that replies most; of two such, the one that replies first."""
        replies = self._pairs[:, 1]
        voices = self._voices[replies]
        commonest = voices[np.bincount(voices)[voices].argmax()]
        return Lazy(replies[voices == commonest], self._turn)

    def from_corpus(self, corpus: str, *, single_turns: bool) -> npt.NDArray[np.bool_]:
        """Which of the exchanges, or of the single turns."""
        owners = self._corpora if single_turns else self._corpora[self._pairs[self._dialogue, 0]]
        return owners == (self._names["corpora"].index(corpus) if corpus in self._names["corpora"] else -1)

    @cached_property
    def _by_voice(self) -> dict[str, Numbers]:
        groups = np.split(np.argsort(self._voices, kind="stable"), np.bincount(self._voices).cumsum()[:-1])
        return dict(zip(self._names["voices"], groups, strict=True))

    def _turn(self, number: int) -> Utterance:
        return Utterance.from_supervision(self._line(number))

    def _single_turn(self, number: int) -> Exchange:
        return Exchange((turn := self._turn(number)).id, turn, turn)

    def _exchange(self, number: int) -> Exchange:
        turn, reply = map(self._turn, self._pairs[number].tolist())
        return Exchange(self._line(len(self._voices) + number), turn, reply, number)

    def _line(self, number: int) -> Any:
        return json.loads(self._lines[self._starts[number] : self._starts[number + 1]])


def _write_lines(
    lines: BinaryIO, turns: Iterable[Utterance], exchanges: Iterable[Record]
) -> tuple[dict[str, Numbers], dict[str, list[str]]]:
    columns = {name: array("q") for name in ("starts", "pairs", "voices", "corpora")}
    names: dict[str, dict[str, int]] = {"voices": {}, "corpora": {}}
    numbers: dict[str, int] = {}

    def add(content: object) -> None:
        columns["starts"].append(lines.tell())
        lines.write(json.dumps(content).encode() + b"\n")

    for number, turn in enumerate(turns):
        add(turn.to_supervision())
        numbers[turn.id] = number
        for column, name in {"voices": turn.voice, "corpora": turn.custom.get("corpus", "")}.items():
            columns[column].append(names[column].setdefault(name, len(names[column])))
    for exchange in exchanges:
        add(exchange["id"])
        columns["pairs"].extend((numbers[exchange["turn"]], numbers[exchange["reply"]]))
    columns["starts"].append(lines.tell())
    return {name: np.array(column, np.int64) for name, column in columns.items()}, {
        n: list(numbered) for n, numbered in names.items()
    }
