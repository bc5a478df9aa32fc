"""What a batch of sequences has in the cache, so that a prompt is fed only from where it is new."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from espnet_cot.models.speechlm.network.kv_cache import SharedPromptKVCache
from espnet_cot.models.speechlm.network.model import SpeechLM
from espnet_cot.models.speechlm.sequences.vocabulary import PAD, Rows


class PromptCache:
    """The rows that each sequence of a batch has in the cache."""

    def __init__(self, model: SpeechLM, size: int) -> None:
        self._model, self.cache = model, model.new_cache()
        self.rows: list[Rows] = [model.vocabulary.marker_rows()] * size

    def prefill(self, prompts: list[Rows]) -> Tensor:
        """Feed each prompt from where it departs from the cache, and return the last states: [batch, width]."""
        pairs = zip(self.rows, prompts, strict=True)
        starts = [self._model.resumable(prompt, shared_rows(held, prompt[:-1])) for held, prompt in pairs]
        tails = [prompt[start:] for prompt, start in zip(prompts, starts, strict=True)]
        self.rows = [prompt[:start] for prompt, start in zip(prompts, starts, strict=True)]  # in case feeding fails
        states = self.try_out(tails)
        self.rows = prompts
        return states[range(len(tails)), [len(tail) - 1 for tail in tails]]

    def try_out(self, tails: list[Rows]) -> Tensor:
        """The states [batch, rows, width] of rows that may follow. The caller adds those that it accepts to `rows`."""
        starts = list(map(len, self.rows))
        # Padding lands beyond a sequence's end, where nothing attends to it before it is overwritten.
        padded = pad_sequence(list(map(torch.from_numpy, tails)), batch_first=True, padding_value=PAD)
        padded = padded.to(self._model.device)
        return self.feed(padded, torch.tensor(starts, device=padded.device), max(starts) + padded.shape[1])

    def feed(self, rows: Tensor, starts: Tensor, reach: int) -> Tensor:
        """Rows [batch, rows, streams] go in at each sequence's start [batch], and none goes beyond `reach`."""
        self.cache.seek(starts[:, None] + torch.arange(rows.shape[1], device=rows.device), reach)
        return self._run_model(rows)

    def _run_model(self, rows: Tensor) -> Tensor:
        return self._model(rows, self.cache)

    def cut_back_to(self, prefix: Rows) -> None:
        """Of a single sequence: keep what it shares with `prefix`, and free the rest."""
        self.rows = [prefix[: shared_rows(self.rows[0], prefix)]]
        self.cache.shrink_to(len(self.rows[0]))

    def fork(self, samples: int) -> None:
        """Each sequence becomes several, which can only grow."""
        self.cache = SharedPromptKVCache(self.cache, list(map(len, self.rows)), samples)
        self.rows = [rows for rows in self.rows for _ in range(samples)]


def shared_rows(first: Rows, second: Rows) -> int:
    length = min(len(first), len(second))
    return int((first[:length] == second[:length]).all(axis=1).cumprod().sum())
