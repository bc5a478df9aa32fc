"""Small models with random weights, in the formats of those that cannot be downloaded for a test."""

import re
from dataclasses import asdict

import torch
import transformers


def save_wav2vec2(folder, kind):
    torch.manual_seed(0)
    config = kind.config_class(
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=[8] * 7,
        num_conv_pos_embedding_groups=2,
        tdnn_dim=[8] * 5,
        xvector_output_dim=8,
        classifier_proj_size=8,
        initializer_range=0.3,
    )
    model = kind(config).eval()
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return model


def save_openai_whisper(path, name):
    """transformers' copy of a Whisper, under openai-whisper's names for its weights."""
    from whisper.model import ModelDimensions

    model = transformers.WhisperModel.from_pretrained(name)
    names = {
        "layers": "blocks",
        "self_attn_layer_norm": "attn_ln",
        "encoder_attn_layer_norm": "cross_attn_ln",
        "final_layer_norm": "mlp_ln",
        "self_attn": "attn",
        "encoder_attn": "cross_attn",
        **{"q_proj": "query", "k_proj": "key", "v_proj": "value", "out_proj": "out", "fc1": "mlp.0", "fc2": "mlp.2"},
        r"embed_positions\.weight": "positional_embedding",
        "embed_tokens": "token_embedding",
        r"encoder\.layer_norm": "encoder.ln_post",
        r"decoder\.layer_norm": "decoder.ln",
    }
    weights = model.state_dict()
    for theirs, ours in names.items():
        weights = {re.sub(rf"\b{theirs}\b", ours, key): weight for key, weight in weights.items()}
    config = model.config
    body = config.d_model, config.encoder_attention_heads, config.encoder_layers
    dims = ModelDimensions(config.num_mel_bins, 1500, *body, config.vocab_size, 448, *body)
    torch.save({"dims": asdict(dims), "model_state_dict": weights}, path)
    return str(path)
