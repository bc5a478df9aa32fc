"""A checkpoint in OpusLM's format, with random weights and a small body."""

import torch
import transformers
import yaml

TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAMED = ["<unk>", "<sos/eos>", "<text_bpe_start/end>", "<codec_ssl_start/end>", "<spk_start/end>"]
NAMED += ["<codec_ssl_asr_task>", "<codec_ssl_tts_task>", "<mt_task>"]


def save_opuslm(folder, *, old, ssl_units=5000, codes=1024):
    """Returns its token list, its weights, and its body as a model."""
    torch.manual_seed(int(old))
    body = transformers.LlamaModel(
        transformers.LlamaConfig(
            vocab_size=49_152,
            hidden_size=16,
            intermediate_size=16,
            num_hidden_layers=2,
            num_attention_heads=2,
            initializer_range=0.3,
        )
    ).eval()
    body.config.save_pretrained(folder / "body")
    tokens = ["<pad>", *(f"<unused_token_{number}>" for number in range(1, 256))]
    for token, number in zip(NAMED, torch.randperm(255) + 1, strict=False):
        tokens[number] = token
    tokens += [f"<ssl_code{code + 1}>" for code in range(ssl_units)]
    codec = len(tokens)
    tokens += [f"<codec_layer{stream}_code{code}>" for stream in range(8) for code in range(codes)]
    text = len(tokens)
    tokens += transformers.AutoTokenizer.from_pretrained(TEXT_MODEL).convert_ids_to_tokens(range(49_152))
    tokens += [f"<spare{number}>" for number in range(70)]
    weights = {
        f"corelm.decoders.model.{name}": w for name, w in body.state_dict().items() if "embed_tokens" not in name
    }
    rows = {"emb": len(tokens), "lm_head": len(tokens), "head_emb": 12} | ({"aux_lm_head": text - codec} if old else {})
    weights |= {f"corelm.{name}.weight": torch.randn(count, 16) for name, count in rows.items()}
    weights["criterion.lm_head.weight"] = weights["corelm.lm_head.weight"]
    ranges = {"special_token": [0, 256], "ssl": [256, codec], "codec": [codec, text], "text_bpe": [text, len(tokens)]}
    config = {
        "token_list": tokens,
        "token_bias": {"codec_ssl": 256, "text_bpe": text} if old else ranges,
        "subword_model": TEXT_MODEL,
        "transformer_conf": {"hf_model_tag": str(folder / "body")},
        "codec_token_in_use": 9,
    }
    (folder / "config.yaml").write_text(yaml.dump(config, Dumper=yaml.CSafeDumper))
    torch.save({"module": weights} if old else weights, folder / "model.pth")
    return tokens, weights, body
