"""One link's targets for a batch, growing a row at a time.

All state is on the device and changes in place. So a step never waits for the host, and a CUDA graph can replay it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from espnet_cot.accel.devices import as_cuda_graph
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache
from espnet_cot.models.speechlm.network.kv_cache import KVCache
from espnet_cot.models.speechlm.sequences.vocabulary import END, PAD

# States [n, width], draws [n, ...], and whether this is the first row -> ids [n, streams], and who chose END [n]
Pick = Callable[[Tensor, Tensor, bool], tuple[Tensor, Tensor]]


class Generation:
    def __init__(
        self, context: PromptCache, pick: Pick, draws: Tensor, limits: list[int], delays: tuple[int, ...]
    ) -> None:
        """`draws` is [sequences, steps, ...], with steps enough for the longest limit."""
        self._context, self._pick, self._draws, device = context, pick, draws, draws.device
        self._delays, self._tail = torch.tensor(delays, device=device), max(*delays, 1)
        self.rows = torch.full((*draws.shape[:2], len(delays)), PAD, device=device)
        self.lengths = torch.tensor(limits, device=device)  # the limit, until a sequence ends
        self.ended = torch.zeros(len(limits), dtype=torch.bool, device=device)
        self._starts = torch.tensor([len(prompt) for prompt in context.rows], device=device)
        self._live = torch.arange(len(limits), device=device)  # the sequences that the cache still holds
        self._step = torch.zeros(1, dtype=torch.int64, device=device)

    def run(self, states: Tensor, *, look_every: int, may_drop: bool, graphs: bool) -> Iterator[int]:
        """Yields the steps done, each time that the host looks. `may_drop` lets finished sequences leave the cache."""
        self.take(states, first=True)
        longest, steps = max(map(len, self._context.rows)), self.rows.shape[1]
        advance, made_for = None, None
        for done in range(1, steps + 1):
            if done % look_every == 0 or done == steps:
                needed = (done < self.lengths[self._live] + self._tail).cpu().numpy()
                yield done
                if not needed.any():
                    return
                if may_drop and needed.mean() <= 0.75:  # dropping copies the cache, so wait until it pays
                    self._context.cache.select(kept := np.flatnonzero(needed).tolist())
                    self._live = self._live[kept]
            reach = longest + done
            reach += -reach % KVCache.GROWTH if graphs else 0  # a graph's shapes are fixed
            if advance is None or made_for != (reach, len(self._live)):
                step, made_for = partial(self.advance, reach), (reach, len(self._live))
                advance = as_cuda_graph(step) if graphs else step
            advance()

    def advance(self, reach: int) -> None:
        """Feed the last row, and choose the next. A sequence that has ended idles beyond its end."""
        last, live = self._step - 1, self._live
        self.take(self._context.feed(self.rows[live, last][:, None], self._starts[live] + last, reach)[:, 0])

    def take(self, states: Tensor, *, first: bool = False) -> None:
        step, live = self._step, self._live
        ids, wants_end = self._pick(states, self._draws[live, step], first)
        lengths, ended = self.lengths[live], self.ended[live]
        ending = wants_end & ~ended & (step <= lengths)
        lengths = torch.where(ending, step, lengths)
        row = ids.masked_fill((step < self._delays) | (step - self._delays >= lengths[:, None]), PAD)
        row[:, 0].masked_fill_(lengths == step, END)
        self.rows[live, step], self.lengths[live], self.ended[live] = row, lengths, ended | ending
        step += 1
