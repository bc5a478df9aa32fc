"""`base`: what the model is before any training, described from the parts that conf names."""

import json
from pathlib import Path

from transformers import GenerationConfig

from espnet_cot.config.loading import build, file_layers
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.pretrained import load_pretrained
from espnet_cot.models.speechlm.description import Description, Parts, Sources
from espnet_cot.models.speechlm.network.backbone import backbone_config
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.text import BackboneTokenizer
from espnet_cot.models.speechlm.settings import HeadSettings, ModelSettings
from espnet_cot.models.talker.latents import CODEC_DIM
from espnet_cot.models.talker.settings import TalkerDescription


def describe_base(model: ModelSettings) -> tuple[Description, BackboneTokenizer]:
    settings, chain = model.base, build(Chain, file_layers(BUNDLED / "conf/chains/cot_history.yaml", []))
    assert settings is not None
    config, text = backbone_config(settings.chat), BackboneTokenizer(settings.chat)
    if not text.has_template:
        raise UserError(f"{settings.chat}: has no chat template; model.base.chat names an instruction-tuned model")
    talker = TalkerDescription.read(settings.talker_folder)
    identity, chain = talker.speech_tokenizer, chain.for_base()
    parts = Parts(
        recogniser=_from_anywhere(settings.recogniser),
        recogniser_precision=settings.recogniser_precision,
        recogniser_beams=settings.recogniser_beams,
        instruction=settings.instruction,
        end_pieces=_end_pieces(settings.chat, config, text),
        talker=talker,
        sources=Sources(chat=_from_anywhere(settings.chat), talker=settings.talker and _from_anywhere(settings.talker)),
    )
    description = Description(
        backbone=json.loads(config.to_json_string()),
        head=HeadSettings(kind="talker"),
        text_size=text.size,
        speech_tokenizer=identity,
        codec_dim=CODEC_DIM,
        quantizers=[0, *[1] * (identity.settings.streams - 1)],
        chain=chain,
        tasks=chain.markers,
        voice_frames=round(model.voice_seconds * identity.frame_rate),
        parts=parts,
    )
    return description, text


def _from_anywhere(name: str) -> str:
    return str(path.absolute()) if (path := Path(name).expanduser()).exists() else name


def _end_pieces(name: str, config: object, text: BackboneTokenizer) -> list[int]:
    try:
        ends = load_pretrained(GenerationConfig, name).eos_token_id
    except UserError:  # the file is optional
        ends = getattr(config, "eos_token_id", None)
    return sorted(
        {each for each in (*(ends if isinstance(ends, list) else [ends]), text.end_piece) if each is not None}
    )
