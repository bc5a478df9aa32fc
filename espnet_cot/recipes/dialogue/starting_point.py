"""What training starts from: the base model, another SpeechLM, a text LM, or nothing."""

from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import write_json
from espnet_cot.models.folder import locate_model
from espnet_cot.models.speechlm.base_conf import names_base
from espnet_cot.models.speechlm.description import TEXT_TOKENIZER, Description, Parts
from espnet_cot.models.speechlm.settings import HeadSettings
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe


def starting_point(recipe: Recipe) -> dict[str, str | None]:
    """For keys."""
    model = recipe.settings.model
    if model.opuslm:
        return {"from": model.opuslm, "files": recipe.require(artifacts.OPUSLM).digest}
    if names_base(model.init):
        return {"from": model.init, "files": recipe.require(artifacts.BASE).digest}
    name = model.init or model.backbone
    return {"from": name, "files": weights_digest(name)}


def speechlm_folder(recipe: Recipe) -> Path | None:
    model = recipe.settings.model
    if model.opuslm:
        recipe.require(artifacts.OPUSLM)
        return recipe.path(artifacts.OPUSLM)
    if names_base(model.init):
        recipe.require(artifacts.BASE)
        return recipe.path(artifacts.BASE)
    return locate_model(model.init) if model.init else None


def description_of(recipe: Recipe) -> Description | None:
    return Description.read(folder) if (folder := speechlm_folder(recipe)) else None


def head_of(recipe: Recipe) -> HeadSettings:
    return description.head if (description := description_of(recipe)) else recipe.settings.model.head


def parts_of(recipe: Recipe) -> Parts | None:
    """Of the base model, if training starts from that or from a model that it was trained into."""
    description = description_of(recipe) if recipe.settings.model.init else None
    return description.parts if description else None


def fetch_start(recipe: Recipe) -> None:
    """The models that its folder only names, for jobs that may have no network."""
    if (description := description_of(recipe)) and description.parts:
        fetch_model(description.speech_tokenizer.settings.model)
        if description.parts.sources:
            fetch_model(description.parts.sources.chat)


def describe_base_model(recipe: Recipe) -> None:
    """A model folder without weights, for those are its parts' own."""
    if recipe.needs_doing(plan := _base_plan(recipe)):
        from espnet_cot.models.speechlm.base import describe_base

        description, text = describe_base(recipe.settings.model)
        with plan.building() as folder:
            description.write(folder)
            text.save(folder / TEXT_TOKENIZER)
            write_json(folder / "parts.json", plan.settings["files"])  # so that other weights outdate what follows


def _base_plan(recipe: Recipe) -> Plan:
    base = recipe.settings.model.base
    if base is None:
        raise UserError("model.base is null, and must name the parts of the model that model.init asks for")
    files = [weights_digest(base.chat), weights_digest(str(base.talker_folder))]
    return recipe.plan(
        artifacts.BASE, {"model": {"base": base, "voice_seconds": recipe.settings.model.voice_seconds}, "files": files}
    )
