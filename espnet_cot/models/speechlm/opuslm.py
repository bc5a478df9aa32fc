"""OpusLM, the paper's base model, from ESPnet's checkpoint to one of our model folders."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from espnet_cot.console.errors import UserError
from espnet_cot.files.espnet import read_config, read_state_dict
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.folder import Bundle, empty_model
from espnet_cot.models.speechlm.network.backbone import backbone_config
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.text import BackboneTokenizer
from espnet_cot.models.speechlm.sequences.vocabulary import FIXED_MARKERS, MARKER_SLOTS
from espnet_cot.models.speechlm.settings import HeadSettings
from espnet_cot.units.settings import TokenizerIdentity

# Our markers and tasks, by the name of their token: the numbers differ between checkpoints.
MARKERS = {
    "pad": "<pad>",
    "start": "<sos/eos>",
    "end": "<sos/eos>",
    "hidden": "<unk>",
    "text": "<text_bpe_start/end>",
    "speech": "<codec_ssl_start/end>",
    "voice": "<spk_start/end>",
}
TASKS = {"asr": "<codec_ssl_asr_task>", "reply": "<mt_task>", "tts": "<codec_ssl_tts_task>"}
BODY = "corelm.decoders.model."
TABLES = ("emb", "lm_head", "head_emb", "aux_lm_head")
VOICE_ROWS = 500


@dataclass(frozen=True)
class Ids:
    """Where a checkpoint keeps what."""

    special: dict[str, int]
    codes: slice  # the SSL units, then each codec stream's
    codec: slice
    text: slice


def import_opuslm(config_file: Path, weights: Path, identity: TokenizerIdentity, chain: Chain) -> Bundle:
    config = read_config(config_file)
    try:
        text = BackboneTokenizer(config["subword_model"])
        body = backbone_config(config["transformer_conf"]["hf_model_tag"])
        ids = _ids(config, identity.sizes, text)
    except (KeyError, TypeError) as error:
        raise UserError(f"{config_file}: not OpusLM's config, for it lacks {error}") from None
    except ValueError as error:
        raise UserError(f"{config_file}: {error}; `units` names {identity.settings}") from None
    voice_rows = config.get("speaker_prompt_length", VOICE_ROWS)
    head = HeadSettings(
        kind="table",
        gap_rows=len(identity.sizes) - 1,
        voice_rows=voice_rows if config.get("pad_speaker_prompt", True) else 0,
    )
    description = Description(
        backbone=json.loads(body.to_json_string()) | {"vocab_size": text.size, "tie_word_embeddings": False},
        head=head,
        text_size=text.size,
        speech_tokenizer=identity,
        codec_dim=0,
        quantizers=[0, *[1] * identity.settings.streams],
        chain=chain,
        tasks=list(TASKS),
        voice_frames=voice_rows,
    )
    model, stored = empty_model(description), read_state_dict(weights)
    try:
        ours = _renamed(stored, ids, len(identity.sizes))
        model.load_state_dict({name: ours[name] for name in model.state_dict()})
    except (KeyError, IndexError, RuntimeError, ValueError) as error:
        raise UserError(f"{weights}: does not fit {config_file} ({' '.join(repr(error).split())[:300]})") from None
    return Bundle(description, model.eval(), text)


def _ids(config: dict[str, Any], sizes: tuple[int, ...], text: BackboneTokenizer) -> Ids:
    tokens = config["token_list"]
    # A range in newer files, and its start in older ones, which have one entry for both kinds of unit.
    starts = {name: bias[0] if isinstance(bias, list) else bias for name, bias in config["token_bias"].items()}
    ssl, first_piece = starts["ssl" if "ssl" in starts else "codec_ssl"], starts["text_bpe"]
    codec = starts["codec"] if "codec" in starts else {t: n for n, t in enumerate(tokens)}["<codec_layer0_code0>"]
    end = min(start for start in (*starts.values(), len(tokens)) if start > codec)
    if (codec - ssl, end - codec, config.get("codec_token_in_use", len(sizes))) != (
        sizes[0],
        sum(sizes[1:]),
        len(sizes),
    ):
        raise ValueError(f"the model has {codec - ssl} SSL units and {end - codec} codec units")
    # A few pieces may have been renamed, where they clashed with special tokens.
    listed = tokens[first_piece : first_piece + text.size]
    if len(listed) < text.size or sum(map(str.__eq__, map(str, listed), text.pieces)) < 0.99 * text.size:
        raise KeyError(f"the pieces of {config['subword_model']}")
    numbers = {token: number for number, token in enumerate(tokens[:ssl])}
    special = {name: numbers[token] for name, token in (MARKERS | TASKS).items()}
    return Ids(special, slice(ssl, end), slice(codec, end), slice(first_piece, first_piece + text.size))


def _renamed(stored: dict[str, Tensor], ids: Ids, streams: int) -> dict[str, Tensor]:
    parts = {name.split(".")[1] for name in stored if name.startswith("corelm.")}
    if unknown := sorted(parts - {*TABLES, "decoders"}):
        raise ValueError(f"it has a part corelm.{unknown[0]}, without which its output would be wrong")
    embedding, head = (stored[f"corelm.{name}.weight"] for name in ("emb", "lm_head"))
    codec_head = stored.get("corelm.aux_lm_head.weight", head[ids.codec])  # older files keep these rows apart
    markers = embedding[[ids.special[name] for name in (*FIXED_MARKERS, *TASKS)]]
    new_task = markers[len(FIXED_MARKERS) :].mean(dim=0)
    return {
        f"backbone.model.{name.removeprefix(BODY)}": each for name, each in stored.items() if name.startswith(BODY)
    } | {
        "backbone.model.embed_tokens.weight": embedding[ids.text],
        "backbone.lm_head.weight": head[ids.text],
        "marker_embedding.weight": torch.cat([markers, new_task.expand(MARKER_SLOTS - len(markers), -1)]),
        "code_embedding.weight": embedding[ids.codes],
        "code_head.weight": torch.cat([head[ids.codes.start : ids.codec.start], codec_head]),
        "stream_embedding.weight": stored["corelm.head_emb.weight"][:streams],
        "end_head.weight": head[ids.special["end"]][None],
    }
