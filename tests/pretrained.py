"""Small models with random weights, in the formats of those that cannot be downloaded for a test."""

import importlib
import re
from argparse import Namespace
from dataclasses import asdict

import pytest
import torch
import transformers
import yaml

from espnet_cot.units.espnet_models import TASKS

ESPNET_CONFIGS = {
    "codec": {
        "codec": "dac",
        "codec_conf": {
            "sampling_rate": 16_000,
            "generator_params": {
                "hidden_dim": 8,
                "codebook_dim": 8,
                "encdec_n_filters": 2,
                "encdec_ratios": [8, 5, 4, 2],
                "encdec_lstm": 0,
                "quantizer_n_q": 8,
                "quantizer_bins": 16,
                "quantizer_kmeans_init": False,
                "quantizer_target_bandwidth": [1.6],
            },
        },
    },
    "ssl": {
        "token_list": ["0", "1"],
        "frontend": "wav2vec_cnn",
        "frontend_conf": {
            "norm_mode": "layer_norm",
            "conv_mode": "standard",
            "bias": True,
            "normalize_audio": True,
            "shapes": [[8, 10, 5], *[[8, 3, 2]] * 4, *[[8, 2, 2]] * 2],
        },
        "normalize": None,
        "preencoder": "linear",
        "preencoder_conf": {"output_size": 16},
        "encoder": "e_branchformer",
        "encoder_conf": {
            "output_size": 16,
            "num_blocks": 2,
            "cgmlp_linear_units": 16,
            "input_layer": None,
            "pos_enc_layer_type": "conv",
            "attention_layer_type": "selfattn",
        },
        "util": [{"name": "mask", "conf": {}}],
        "loss": [{"name": "hubert", "conf": {"num_classes": 2, "final_dim": 4, "layers": [1]}}],
    },
}


def save_codec(folder, kind):
    """16 kHz, 50 frames a second, and 8 streams of 16 codes."""
    torch.manual_seed(0)
    shape = {"sampling_rate": 16_000, "codebook_size": 16}
    if kind == "encodec":
        config = transformers.EncodecConfig(hidden_size=8, num_filters=2, target_bandwidths=[0.4, 0.8, 1.6], **shape)
        model = transformers.EncodecModel(config).eval()
        _spread_codebooks(model.encoder, [layer.codebook.embed for layer in model.quantizer.layers])
    else:
        config = transformers.DacConfig(
            encoder_hidden_size=2, decoder_hidden_size=16, downsampling_ratios=[2, 4, 5, 8], n_codebooks=8, **shape
        )
        model = transformers.DacModel(config).eval()
        for weight in (weight for weight in model.parameters() if weight.ndim == 3 and weight.shape[0] > 1):
            torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
    model.save_pretrained(folder)
    return model


def save_mimi(folder):
    """With Mimi's rates and codebooks, and little else."""
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_filters": 2, "intermediate_size": 16, "upsample_groups": 16, "head_dim": 8}
    shape |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    model = transformers.MimiModel(transformers.MimiConfig(**shape)).eval()
    for name, buffer in model.quantizer.named_buffers():
        if name.endswith("embed_sum"):
            buffer.normal_(std=0.05)
    model.save_pretrained(folder)
    return str(folder)


def save_espnet(folder, task):
    pytest.importorskip("espnet2", reason="needs the extra [espnet]")
    torch.manual_seed(0)
    builder, config = getattr(importlib.import_module(TASKS[task][0]), TASKS[task][1]), ESPNET_CONFIGS[task]
    model = builder.build_model(Namespace(**vars(builder.get_parser().parse_args([])) | config)).eval()
    if task == "codec":
        _spread_codebooks(
            model.codec.generator.encoder, [layer.codebook for layer in model.codec.generator.quantizer.vq.layers]
        )
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    torch.save(
        {name: weight for name, weight in model.state_dict().items() if "discriminator" not in name},
        folder / "9epoch.pth",
    )
    return model


@torch.no_grad()
def _spread_codebooks(encoder, codebooks):
    """Over the encoder's own output, or every frame would get the same codes."""
    latents = encoder(torch.randn(1, 1, 16_000) / 5)[0].T
    for stream, codebook in enumerate(codebooks):
        codebook.copy_(latents[:16] if stream == 0 else torch.randn_like(codebook) * latents.std(dim=0))


def save_wav2vec2(folder, kind, **changes):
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
        **changes,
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
