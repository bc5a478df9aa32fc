"""What training starts from: a SpeechLM, a text LM, or nothing."""

from espnet_cot.files.fingerprints import weights_digest
from espnet_cot.speechlm.description import Description, locate_model
from espnet_cot.speechlm.settings import HeadSettings, ModelSettings


def starting_point(model: ModelSettings) -> dict[str, str | None]:
    name = model.init or model.backbone
    return {"from": name, "files": weights_digest(name)}


def head_of(model: ModelSettings) -> HeadSettings:
    return Description.read(locate_model(model.init)).head if model.init else model.head
