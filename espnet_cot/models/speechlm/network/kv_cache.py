"""Attention over stored keys and values, for decoding."""

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from espnet_cot.models.speechlm.network.attention import causal_mask


class KVCache:
    """Keys and values by position. Every sequence writes where it stands, so rewinding one is just writing earlier."""

    GROWTH = 64  # rows

    def __init__(self) -> None:
        self.layers: dict[int, Tensor] = {}  # [2, batch, heads, capacity, dim]
        self._used = 0
        self.positions = self._places = torch.zeros(0, 0)

    def seek(self, positions: Tensor, reach: int) -> None:
        """Place the next rows. The host gives `reach`, which is past all positions, so that nobody waits for them."""
        self.positions, self._places, self._used = positions, positions, reach
        self._masks: dict[int | None, Tensor] = {}

    def shrink_to(self, rows: int) -> None:
        for layer, stored in self.layers.items():
            self.layers[layer] = stored[:, :, :, :rows].clone()

    def select(self, sequences: list[int]) -> None:
        for layer, stored in self.layers.items():
            self.layers[layer] = stored[:, sequences]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        keys, values = self._with_new(layer, key, value)
        if window not in self._masks:
            self._masks[window] = causal_mask(self.positions, self._used, window).to(query.dtype)
        return self._attend(query, keys, values, self._masks[window], scale)

    @staticmethod
    def _attend(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float) -> Tensor:
        if query.shape[2] > 1:
            return scaled_dot_product_attention(query, keys, values, mask, scale=scale, enable_gqa=True)
        # The heads that share keys go as the rows of one head, so that the cache is read once.
        grouped = query.reshape(*keys.shape[:2], -1, query.shape[3])
        return scaled_dot_product_attention(grouped, keys, values, mask, scale=scale).reshape_as(query)

    def _with_new(self, layer: int, key: Tensor, value: Tensor) -> Tensor:
        """Store them, and give all keys and values."""
        new = torch.stack([key, value])
        stored = self.layers.get(layer, new[:, :, :, :0])
        if stored.shape[3] < self._used:
            stored = self.layers[layer] = pad(stored, (0, 0, 0, self._used + self.GROWTH - stored.shape[3]))
        stored.scatter_(3, self._places[None, :, None, :, None].expand_as(new), new)
        return stored[:, :, :, : self._used]


class SharedPromptKVCache(KVCache):
    """Several samples of each prompt, a row at a time. A prompt's rows are held once, and read once in a step."""

    def __init__(self, prompts: KVCache, lengths: list[int], samples: int) -> None:
        super().__init__()
        self._longest, self._shape, device = max(lengths), (len(lengths), samples), prompts.positions.device
        self._prompts = {layer: stored[:, :, :, : self._longest] for layer, stored in prompts.layers.items()}
        self._lengths = torch.tensor(lengths, device=device).repeat_interleave(samples)[:, None]
        self._slots = torch.arange(len(self._lengths), device=device)  # of the samples that are still held

    def seek(self, positions: Tensor, reach: int) -> None:
        super().seek(positions, reach - self._longest)
        self._places = positions - self._lengths

    def select(self, sequences: list[int]) -> None:
        super().select(sequences)
        self._slots, self._lengths = self._slots[sequences], self._lengths[sequences]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        (keys, values), (prompt_keys, prompt_values) = self._with_new(layer, key, value), self._prompts[layer]
        if window not in self._masks:
            within = causal_mask(self._lengths - 1, self._longest, None)
            parts = (
                causal_mask(self.positions, self._longest, window) + within,
                causal_mask(self._places, self._used, window),
            )
            self._masks[window] = torch.cat(parts, dim=3).to(query.dtype)
        grouped = query.reshape(*keys.shape[:2], -1, query.shape[3]) * scale
        scores = torch.cat([self._by_prompt(grouped, prompt_keys.mT), grouped @ keys.mT], dim=3)
        on_prompt, on_sample = scores.add_(self._masks[window]).softmax(dim=3).split([self._longest, self._used], dim=3)
        return (self._by_prompt(on_prompt, prompt_values) + on_sample @ values).reshape_as(query)

    def _by_prompt(self, by_sample: Tensor, shared: Tensor) -> Tensor:
        """[samples, heads, group, n] @ [prompts, heads, n, m], in one product for each prompt and head."""
        (prompts, samples), group = self._shape, by_sample.shape[2]
        if is_thinned := len(by_sample) < prompts * samples:
            full = by_sample.new_zeros(prompts * samples, *by_sample.shape[1:])
            by_sample = full.index_copy_(0, self._slots, by_sample)
        product = by_sample.unflatten(0, self._shape).transpose(1, 2).flatten(2, 3) @ shared
        product = product.unflatten(2, (samples, group)).transpose(1, 2).flatten(0, 1)
        return product[self._slots] if is_thinned else product
