"""The causal LM under the SpeechLM: a pretrained one, or a small Llama from scratch."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, LlamaConfig

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import load_pretrained
from espnet_cot.models.speechlm.network.attention import IMPLEMENTATION
from espnet_cot.models.speechlm.settings import ScratchSettings

Backbone = Any  # a transformers causal LM
ATTENTION_LAYERS = {"full_attention", "sliding_attention"}


def backbone_config(name: str) -> Any:
    config = load_pretrained(AutoConfig, name)
    if (
        not getattr(config, "rope_parameters", None)
        or getattr(config, "attn_logit_softcapping", None)
        or not set(getattr(config, "layer_types", None) or ()) <= ATTENTION_LAYERS
    ):
        raise UserError(f"{name}: a backbone must be Llama-like, with rotary positions and plain attention throughout")
    return config


def pretrained_backbone(name: str) -> Backbone:
    backbone_config(name)
    return load_pretrained(AutoModelForCausalLM, name, dtype=torch.float32, attn_implementation=IMPLEMENTATION)


def scratch_backbone(settings: ScratchSettings, text_size: int) -> Backbone:
    config = LlamaConfig(
        vocab_size=text_size,
        hidden_size=settings.width,
        intermediate_size=settings.feed_forward,
        num_hidden_layers=settings.layers,
        num_attention_heads=settings.heads,
        max_position_embeddings=8192,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=None,
    )
    return untrained_backbone(config.to_dict())


def untrained_backbone(config: dict[str, Any]) -> Backbone:
    return AutoModelForCausalLM.from_config(
        AutoConfig.for_model(**config), dtype=torch.float32, attn_implementation=IMPLEMENTATION
    )
