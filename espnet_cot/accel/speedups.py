"""The one way to the speed tricks for inference. With ESPNET_COT_SPEEDUPS=0, every model is the stock one."""

import os
from typing import Any, TypeVar

from torch import Tensor, nn
from torch.nn import functional

from espnet_cot.accel import frame_attention, onednn
from espnet_cot.accel.beams import share_frames
from espnet_cot.accel.seanet import TimeMajorSeanet

Model = TypeVar("Model", bound=nn.Module)

SWITCH = "ESPNET_COT_SPEEDUPS"
WAVEFORM_MODELS = ("wav2vec2", "hubert", "wavlm")  # their convolutions are two fifths of their work
FRAME_ATTENTION_MODELS = ("wav2vec2", "hubert", "whisper")


def speedups_are_on() -> bool:
    return os.environ.get(SWITCH) != "0"


def for_inference(
    model: Model, *, stepwise: bool = False, seanet: tuple[str, int] | None = None, beams: int = 1
) -> Model:
    """In place, with the same results to within rounding. The model can then no longer be trained, moved or saved.

    A `stepwise` model is given few rows at a time, so its large weights take oneDNN's layout. `seanet` names the
    convolutions in a half of Mimi, with the rows that they are given for a frame. `beams` is for a Whisper.
    """
    if speedups_are_on():
        stock: Any = model.requires_grad_(False)
        kind = getattr(getattr(model, "config", None), "model_type", None)
        onednn.swap_layers(model, stepwise=stepwise, waveforms=kind in WAVEFORM_MODELS)
        if kind in FRAME_ATTENTION_MODELS:
            stock.set_attn_implementation(frame_attention.IMPLEMENTATION)
        if beams > 1:
            share_frames(model, beams)
        if seanet and TimeMajorSeanet.suits(stock.config):
            setattr(model, seanet[0], TimeMajorSeanet(getattr(model, seanet[0]), seanet[1]))
    return model.eval()


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return (onednn.linear if speedups_are_on() else functional.linear)(inputs, weight, bias)
