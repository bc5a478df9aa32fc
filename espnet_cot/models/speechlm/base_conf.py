"""conf/base.yaml, which names the base model's parts and holds the defaults that suit it."""

from pathlib import Path

from espnet_cot.config.loading import Layer, file_layers
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.records import read_json
from espnet_cot.models.folder import DESCRIPTION, locate_description
from espnet_cot.models.speechlm.settings import BASE

OTHER_STARTS = ("scratch", "backbone", "opuslm")


def base_layers() -> list[Layer]:
    return file_layers(BUNDLED / "conf/base.yaml", [])


def names_base(name: str | Path | None) -> bool:
    """A model folder that is called so comes first."""
    return name == BASE and not (Path(BASE) / DESCRIPTION).is_file()


def has_parts(name: str) -> bool:
    """Whether a model folder, or a Hugging Face name, was trained from the base."""
    try:
        return "parts" in read_json(locate_description(name))
    except UserError:  # the stage that needs the model will say why
        return False


def with_base_defaults(bundled: list[Layer], layers: list[Layer]) -> list[Layer]:
    """A recipe's layers. The last to name a start decides, so `model.scratch` works in a recipe that says `base`."""
    init, has_left, sets_parts = None, False, None
    for layer in (layer for layer in layers if isinstance(layer.values.get("model"), dict)):
        if "init" in (model := layer.values["model"]):
            init, has_left = model["init"], has_left or init == BASE
            sets_parts = sets_parts if sets_parts and sets_parts.startswith("--set") else None
        elif init == BASE and any(map(model.get, OTHER_STARTS)):
            init, has_left = None, True
        sets_parts = layer.origin if model.get("base") else sets_parts
    if names_base(init):
        return [*bundled, *base_layers(), *layers]
    if init and has_parts(str(init)):
        if sets_parts:
            raise UserError(f"{sets_parts}: model.base names the parts of `base`, and {init} has its own; leave it out")
        return [*bundled, *base_layers(), *layers, Layer("model", {"model": {"base": None}})]
    undoing = Layer("model", {"model": {"init": init, "base": None, "learn_voices": [], "learn_phrases": False}})
    return [*bundled, *layers, *[undoing] * has_left]
