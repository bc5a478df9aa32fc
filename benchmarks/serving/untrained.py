"""Models that speak a frame at a time, with untrained heads. They never end, so their limits set their lengths."""

from pathlib import Path

import numpy as np
import torch

from espnet_cot.config.loading import build, file_layers
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.inference_settings import InferenceSettings
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.text import BackboneTokenizer, SentencePieces
from espnet_cot.models.speechlm.settings import DecodeSettings, ModelSettings
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.tokenizer import identify
from espnet_cot.units.transformers_codecs import Mimi

# Each one's backbone, pieces of each text, and seconds of speech.
UNTRAINED = {"small": (None, 12, 0.48), "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", 16, 3.0)}


def save_untrained(name: str, folder: Path) -> Path:
    backbone, pieces, seconds = UNTRAINED[name]
    torch.manual_seed(0)
    codec, chain = Mimi(UnitSettings(), "cpu"), build(Chain, file_layers(BUNDLED / "conf/chains/cot_history.yaml", []))
    sentences = (BUNDLED / "conf/general_requests.txt").read_text().splitlines()
    text = BackboneTokenizer(backbone) if backbone else SentencePieces.fit(sentences, 1000)
    settings, identity = ModelSettings(backbone=backbone), identify(codec, UnitSettings())
    bundle = Bundle.create(settings, text, identity, codec.codebooks, chain)
    bundle.prepare_for_chain(chain, [chain], voice_frames=12)
    bundle.model.end_head.bias.data.fill_(-1e4)
    bundle.voice = np.ones((12, UnitSettings().streams), np.uint16)
    bundle.save(folder, folder)
    decode = DecodeSettings(max_text_pieces=pieces, max_speech_seconds=seconds)
    InferenceSettings(decode=decode, detect_speech=False).write(folder)  # its own noise stands for the questions
    return folder
