"""What training starts from: a SpeechLM, a text LM, or nothing."""

from pathlib import Path

from espnet_cot.files.fingerprints import listing_digest
from espnet_cot.speechlm.description import Description, locate_model
from espnet_cot.speechlm.settings import HeadSettings, ModelSettings


def starting_point(model: ModelSettings) -> dict[str, str | None]:
    """For keys: a name stands for itself, and a folder also for its files, which may have been trained again."""
    name = model.init or model.backbone
    weights = sorted(Path(name).expanduser().glob("*.safetensors")) if name else []
    return {"from": name, "files": listing_digest(weights)}


def head_of(model: ModelSettings) -> HeadSettings:
    return Description.read(locate_model(model.init)).head if model.init else model.head
