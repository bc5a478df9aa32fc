"""LoRA on the backbone's linear layers. The speech embeddings and the heads are still trained in full."""

from collections.abc import Callable

from espnet_cot.models.speechlm.network.model import SpeechLM
from espnet_cot.models.speechlm.settings import LoraSettings


def add_adapters(model: SpeechLM, settings: LoraSettings) -> Callable[[], object]:
    """In place. Returns the call that merges them, after which it is a model like any other."""
    from peft import LoraConfig, LoraModel
    from peft.tuners.lora import LoraLayer

    config = LoraConfig(
        r=settings.rank, lora_alpha=settings.alpha, lora_dropout=settings.dropout, target_modules="all-linear"
    )
    adapted = LoraModel(model.backbone, config, "default")
    for layer in adapted.modules():
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False  # under autocast, it would widen each input only to narrow it again
    return adapted.merge_and_unload
