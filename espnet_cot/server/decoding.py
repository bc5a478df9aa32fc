"""The decoder of one request among many. It has its own cache and settings, and shares each pass over the weights."""

import copy
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor

from espnet_cot.models.speechlm.decoding.cleanup import settled_start
from espnet_cot.models.speechlm.decoding.decoder import Decoder
from espnet_cot.models.speechlm.decoding.generation import Generation
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache, shared_rows
from espnet_cot.models.speechlm.network.gated import Gated, GatedKVCache
from espnet_cot.models.speechlm.network.kv_cache import KVCache
from espnet_cot.models.speechlm.network.model import SpeechLM
from espnet_cot.models.speechlm.sequences.fields import REPLY
from espnet_cot.models.speechlm.sequences.vocabulary import Rows
from espnet_cot.server.scheduler import together


class EndToEnd(Gated):
    """Several sequences' new rows lie end to end, with no padding, and each attends to its own cache."""

    def __init__(self, caches: list[KVCache], lengths: list[int]) -> None:
        self._caches, self._lengths = caches, lengths
        self._gather_positions()

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        parts = zip(self._caches, *(tensor.split(self._lengths, dim=2) for tensor in (query, key, value)), strict=True)
        return torch.cat([cache(layer, q, k, v, scale, window) for cache, q, k, v in parts], dim=2)

    def open(self, markers: Tensor, gates: Tensor) -> None:
        for cache, part in self._gated(markers):
            cache.open(part, gates)
        self._gather_positions()

    def sum_earlier(self, values: Tensor) -> Tensor:
        return torch.cat([cache.sum_earlier(part) for cache, part in self._gated(values)], dim=1)

    def _gated(self, by_row: Tensor) -> Iterator[tuple[GatedKVCache, Tensor]]:
        return zip(cast(list[GatedKVCache], self._caches), by_row.split(self._lengths, dim=1), strict=True)

    def _gather_positions(self) -> None:
        self.positions = torch.cat([cache.positions for cache in self._caches], dim=1)


class RequestCache(PromptCache):
    def _run_model(self, rows: Tensor) -> Tensor:
        return together("backbone", self._run_all, (rows, self.cache))

    def _run_all(self, items: list[tuple[Tensor, KVCache]]) -> tuple[Tensor, ...]:
        rows, caches = [rows for rows, _ in items], [cache for _, cache in items]
        lengths = [each.shape[1] for each in rows]
        return self._model(torch.cat(rows, dim=1), EndToEnd(caches, lengths)).split(lengths, dim=1)


class Openings:
    """The caches of the latest instructions and histories, so that a conversation's next turn feeds only what is new.

    They hold text, and never speech.
    """

    def __init__(self, model: SpeechLM, most: int) -> None:
        self._model, self._kept = model, deque[RequestCache](maxlen=most)

    def cache_for(self, opening: Rows) -> RequestCache:
        context = RequestCache(self._model, 1)
        if nearest := max(self._kept, key=lambda kept: shared_rows(kept.rows[0], opening), default=None):
            context.rows, context.cache = list(nearest.rows), copy.deepcopy(nearest.cache)
        return context

    def keep(self, context: RequestCache, opening: Rows) -> None:
        context.cut_back_to(opening)
        [rows] = context.rows
        if any(shared_rows(kept.rows[0], rows) == len(rows) for kept in self._kept):
            return
        for outgrown in [kept for kept in self._kept if shared_rows(kept.rows[0], rows) == len(kept.rows[0])]:
            self._kept.remove(outgrown)
        self._kept.append(context)


class RequestDecoder(Decoder):
    reply_limit: int | None = None  # pieces
    show_reply: Callable[[str], object] | None = None  # is given the reply so far, after each step

    def limits(self, names: list[str], target: str) -> list[int]:
        limits = super().limits(names, target)
        return [min(limit, self.reply_limit or limit) for limit in limits] if target == REPLY else limits

    def _text_logits(self, states: Tensor, expected: Tensor | None) -> Tensor:
        expected = states.new_full((len(states),), -1, dtype=torch.int64) if expected is None else expected
        logits = super()._text_logits
        return _by_row("text", lambda *columns: (logits(*columns),), states, expected)[0]

    def _pick_codes(self, states: Tensor, draws: Tensor, first: bool) -> tuple[Tensor, Tensor]:
        pick = partial(super()._pick_codes, first=first)
        ids, ends = _by_row(("codes", self._settings.speech, first), pick, states, draws)
        return ids, ends

    def _while_writing(self, target: str, generation: Generation, steps: Iterator[int]) -> Iterator[int]:
        for done in steps:
            if target == REPLY and self.show_reply:
                rows = generation.rows[0, : min(done, int(generation.lengths[0]))]
                text = self._renderer.text.decode((rows[:, 0] - self._vocabulary.first_text_id).tolist())
                self.show_reply(settled_start(text, self._settings.cleanup))
            yield done


def _by_row(kind: Hashable, function: Callable[..., tuple[Tensor, ...]], *inputs: Tensor) -> tuple[Tensor, ...]:
    """For a function that treats each row of its tensors alone."""

    def run(items: list[tuple[Tensor, ...]]) -> list[Any]:
        outputs = function(*(torch.cat(column) for column in zip(*items, strict=True)))
        return list(zip(*(output.split([len(item[0]) for item in items]) for output in outputs), strict=True))

    return together(kind, run, inputs)
