"""`inference.json`: how a model folder decodes and selects when it is called outside a recipe."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import PositiveFloat

from espnet_cot.config.loading import Layer, build, override_layer
from espnet_cot.config.section import Section
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.pretrained import found_from
from espnet_cot.scoring.settings import SelectSettings
from espnet_cot.speechlm.settings import DecodeSettings

FILE = "inference.json"
FORMAT = 1


class InferenceSettings(Section):
    decode: DecodeSettings = DecodeSettings()
    select: SelectSettings = SelectSettings()
    max_input_seconds: PositiveFloat = 30.0

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": FORMAT, **self.model_dump()})

    @classmethod
    def read(cls, folder: Path, overrides: Iterable[str] = ()) -> "InferenceSettings":
        stored = read_versioned(folder / FILE, FORMAT) if (folder / FILE).is_file() else {}
        settings = build(cls, [Layer(str(folder / FILE), stored), *map(override_layer, overrides)])
        return settings.model_copy(update={"select": SelectSettings(model=found_from(folder, settings.select.model))})
