"""Whisper's beam search with one copy of a clip's frames. The stock one moves a copy for each beam, each step."""

from typing import Any

from torch import Tensor, nn


class SharedFrames(nn.Module):
    """Cross-attention that takes a clip's beams as so many more queries."""

    def __init__(self, attention: nn.Module, beams: int) -> None:
        super().__init__()
        self.attention, self.beams = attention, beams

    def forward(self, hidden_states: Tensor, key_value_states: Tensor, **options: Any) -> tuple[Tensor, None]:
        """Both are [clips * beams, rows, width]."""
        frames = key_value_states[:: self.beams]
        queries = hidden_states.reshape(len(frames), -1, hidden_states.shape[2])
        mixed, _ = self.attention(queries, key_value_states=frames, **options)
        return mixed.view_as(hidden_states), None


def share_frames(whisper: Any, beams: int) -> None:
    """The model must then always search with this many beams."""
    for layer in whisper.model.decoder.layers:
        layer.encoder_attn = SharedFrames(layer.encoder_attn, beams)
    whisper._reorder_cache = _reorder_self_attention  # the name that `generate` looks for


def _reorder_self_attention(cache: Any, order: Tensor) -> Any:
    cache.self_attention_cache.reorder_cache(order)
    return cache
