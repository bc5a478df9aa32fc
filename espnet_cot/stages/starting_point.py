"""What training starts from: a SpeechLM, a text LM, or nothing."""

from pathlib import Path

from espnet_cot.files.fingerprints import weights_digest
from espnet_cot.model_folder import locate_model
from espnet_cot.speechlm.description import Description
from espnet_cot.speechlm.settings import HeadSettings
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe


def starting_point(recipe: Recipe) -> dict[str, str | None]:
    """For keys."""
    model = recipe.settings.model
    if model.opuslm:
        return {"from": model.opuslm, "files": recipe.require(products.OPUSLM).digest}
    name = model.init or model.backbone
    return {"from": name, "files": weights_digest(name)}


def speechlm_folder(recipe: Recipe) -> Path | None:
    model = recipe.settings.model
    if model.opuslm:
        recipe.require(products.OPUSLM)
        return recipe.path(products.OPUSLM)
    return locate_model(model.init) if model.init else None


def head_of(recipe: Recipe) -> HeadSettings:
    return Description.read(folder).head if (folder := speechlm_folder(recipe)) else recipe.settings.model.head
