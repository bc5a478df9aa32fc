"""`inference.json`: how a model folder decodes and selects when it is called outside a recipe."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from pydantic import PositiveFloat, PositiveInt

from espnet_cot.config.loading import Layer, build, override_layer
from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import found_from
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.models.joint import settings as joint
from espnet_cot.models.speechlm.base_conf import base_layers
from espnet_cot.models.speechlm.settings import DecodeSettings, ModelSettings

FILE = "inference.json"
FORMAT = 1


Rename = Callable[[str, str], str]  # a model's name and its role -> its new name


class SelectSettings(Section):
    model: str = "facebook/wav2vec2-base-960h"  # CTC, so never the judge


class StoredSettings(Section):
    detect_speech: bool = True  # false takes any sound for speech, as a model of other sounds needs

    def write(self, folder: Path) -> None:
        """A local model is named so that it is found from any folder."""
        found = self.renamed(lambda name, _: str(Path(name).absolute()) if Path(name).exists() else name)
        write_json(folder / FILE, {"format": FORMAT, **found.model_dump()})

    @classmethod
    def read(cls, folder: Path, overrides: Iterable[str] = ()) -> Self:
        stored = read_versioned(folder / FILE, FORMAT) if (folder / FILE).is_file() else {}
        settings = build(cls, [Layer(str(folder / FILE), stored), *map(override_layer, overrides)])
        return settings.renamed(lambda name, _: found_from(folder, name))

    def renamed(self, rename: Rename) -> Self:
        """With each model that they name passed through `rename`."""
        roles = {"select": "selector", "vocoder": "vocoder"}
        groups = {key: group for key, group in self if key in roles and group.model}
        changes = {key: old.model_copy(update={"model": rename(old.model, roles[key])}) for key, old in groups.items()}
        return self.model_copy(update=changes)


class InferenceSettings(StoredSettings):
    decode: DecodeSettings = DecodeSettings()
    select: SelectSettings = SelectSettings()
    max_input_seconds: PositiveFloat = 30.0


class JointInferenceSettings(StoredSettings):
    decode: joint.DecodeSettings = joint.DecodeSettings()
    vocoder: joint.VocoderSettings = joint.VocoderSettings()
    max_input_seconds: PositiveFloat = 3600.0
    max_text_characters: PositiveInt = 20_000


class BaseModelSettings(InferenceSettings):
    """Of `base`, which has no folder. Beside the usual settings, overrides may change those of `model.base`."""

    model: ModelSettings = ModelSettings()

    @classmethod
    def from_conf(cls, overrides: Iterable[str]) -> Self:
        layers = [Layer(each.origin, {key: each.values[key] for key in ("model", "decode")}) for each in base_layers()]
        settings = build(cls, [*layers, *map(override_layer, overrides)])
        if not settings.model.base or settings.model != ModelSettings(base=settings.model.base):
            raise UserError("of the settings in `model`, only those in model.base can be changed outside a recipe")
        return settings
