"""What training starts from: a SpeechLM, a text LM, or nothing."""

from pathlib import Path

from espnet_cot.files.fingerprints import listing_digest
from espnet_cot.speechlm.description import Description, locate_model
from espnet_cot.speechlm.settings import HeadSettings, ModelSettings


def starting_point(model: ModelSettings) -> dict[str, str | None]:
    """For keys: a name stands for itself, and a folder also for its files, which may have been trained again."""
    name = model.init or model.backbone
    is_folder = name is not None and Path(name).is_dir()
    return {"from": name, "files": listing_digest(sorted(Path(str(name)).glob("*.safetensors"))) if is_folder else None}


def head_of(model: ModelSettings) -> HeadSettings:
    return Description.read(locate_model(model.init)).head if model.init else model.head
