"""The base model's attention. A link attends to itself as if it stood alone, and to earlier rows through a gate.

A task marker starts or resumes a link's rows. So the reply link has the positions that its chat template alone would
give it, and while the gates are shut it is the chat model.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from espnet_cot.accel.attention import attend
from espnet_cot.models.speechlm.network.kv_cache import KVCache

NO_LINK = 0  # the markers themselves, and what comes before the first
SUMMED = -1  # in the cache, as if it were a layer


class LinkMasks:
    """For the rows at `places` [batch, rows], in sequences that hold these task `markers` [batch, keys] or NO_LINK."""

    def __init__(self, markers: Tensor, places: Tensor) -> None:
        keys = torch.arange(markers.shape[1], device=markers.device)
        links = markers.gather(1, (keys * (markers != NO_LINK)).cummax(dim=1).values) * (markers == NO_LINK)
        link, is_before = links.gather(1, places)[..., None], keys <= places[..., None]
        self._same_link = (links[:, None] == link) & is_before
        # A softmax needs something to attend to, even in the first row.
        self.earlier = is_before & (~self._same_link | (link == NO_LINK))
        self.positions = self._same_link.sum(dim=2) - 1
        self._biases: dict[int | None, tuple[Tensor, Tensor]] = {}

    def biases(self, window: int | None, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """To be added to the scores, for a row's own link and for the earlier rows: [batch, 1, rows, keys]"""
        if window not in self._biases:
            within = self._same_link
            if window:
                within = within & (within.cumsum(dim=2) > self.positions[..., None] + 1 - window)
            self._biases[window] = within[:, None].to(dtype).log(), self.earlier[:, None].to(dtype).log()
        return self._biases[window]


class Gated(ABC):
    positions: Tensor

    @abstractmethod
    def open(self, markers: Tensor, gates: Tensor) -> None:
        """Before the backbone runs: the new rows' task markers [batch, rows], and the gates [layers, heads, 1, 1]."""

    @abstractmethod
    def sum_earlier(self, values: Tensor) -> Tensor:
        """[batch, rows, n] -> for each row, the sum over the earlier links' rows."""


class GatedPacked(Gated):
    """Examples lie end to end for the backbone's products, and side by side for attention."""

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        rows = torch.arange(sum(lengths)).split(lengths)
        self._padded = pad_sequence(list(rows), batch_first=True).to(device)
        places = [n * max(lengths) + torch.arange(length) for n, length in enumerate(lengths)]
        self._packed = torch.cat(places).to(device)

    def open(self, markers: Tensor, gates: Tensor) -> None:
        places = torch.arange(self._padded.shape[1], device=markers.device).expand_as(self._padded)
        self._masks, self._gates = LinkMasks(markers[0, self._padded], places), gates
        self.positions = self._masks.positions.flatten()[self._packed][None]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        q, k, v = (self._side_by_side(tensor) for tensor in (query, key, value))
        within, earlier = (attend(q, k, v, bias, scale) for bias in self._masks.biases(window, q.dtype))
        mixed = within + self._gates[layer].to(within.dtype) * earlier
        return mixed.transpose(1, 2).flatten(0, 1).index_select(0, self._packed).transpose(0, 1)[None]

    def sum_earlier(self, values: Tensor) -> Tensor:
        return (self._masks.earlier.float() @ values[0, self._padded]).flatten(0, 1)[self._packed][None]

    def _side_by_side(self, packed: Tensor) -> Tensor:
        rows = packed[0].transpose(0, 1).index_select(0, self._padded.flatten())
        return rows.unflatten(0, self._padded.shape).transpose(1, 2)


class GatedKVCache(KVCache, Gated):
    def __init__(self, *, is_shut: bool) -> None:
        super().__init__()
        self._is_shut = is_shut
        self._markers: Tensor | None = None

    def open(self, markers: Tensor, gates: Tensor) -> None:
        held = markers[:, :0] if self._markers is None else self._markers
        self._markers = pad(held, (0, self._used + self.GROWTH - held.shape[1])) if held.shape[1] < self._used else held
        self._markers.scatter_(1, self._places, markers)
        self._links, self._gates = LinkMasks(self._markers[:, : self._used], self._places), gates
        self.positions = self._links.positions

    def sum_earlier(self, values: Tensor) -> Tensor:
        held, _ = self._with_new(SUMMED, values[:, None], values[:, None])
        return self._links.earlier.float() @ held[:, 0]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        (keys, values), (within, earlier) = self._with_new(layer, key, value), self._links.biases(window, query.dtype)
        mixed = self._attend(query, keys, values, within, scale)
        if self._is_shut:
            return mixed
        return mixed + self._gates[layer].to(mixed.dtype) * self._attend(query, keys, values, earlier, scale)
