"""The talker's recipe as its stages see it: its settings and its folders."""

from collections.abc import Iterator

from pydantic import Field, NonNegativeFloat, PositiveInt

from espnet_cot.config.loading import build
from espnet_cot.config.section import Section
from espnet_cot.models.talker.settings import PARTS, UNITS, Shape
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.requirements import Need
from espnet_cot.training.settings import LoopSettings

SETS = ("train", "dev")
PACK = Artifact("exp/talker/pack", 3, "recipes.talker.stages.pack recipes.talker.jobs.train")


def lessons(voice: str, set_name: str) -> Artifact:
    return Artifact(f"dump/lessons/{voice}/{set_name}", 1, "recipes.talker.stages.record recipes.talker.script")


def part(name: str) -> Artifact:
    return Artifact(f"exp/{name}/model", 2, "recipes.talker.stages.train recipes.talker.tasks")


class LessonSettings(Section):
    source: str = ""  # Topical-Chat's JSON files, or text files, or a folder of them
    voices: dict[str, str] = Field(default={}, min_length=1, validate_default=True)  # by name; the first is the default
    utterances: dict[str, PositiveInt] = {"train": 1000, "dev": 25}  # of each voice
    noise: NonNegativeFloat = 0.1  # Piper's two; the less there is, the less the talker must average away
    timing_noise: NonNegativeFloat = 0.2


class Settings(Section):
    lessons: LessonSettings
    shape: Shape = Shape()
    train: dict[str, LoopSettings] = dict.fromkeys(PARTS, LoopSettings())  # by part


class TalkerRecipe(BaseRecipe):
    stages = ("record", "train", "pack")

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags)
        self.conf = build(Settings, self._read_layers(*flags.configs[:2]))  # it decodes nothing

    def needs(self) -> Iterator[Need]:
        yield Need([1, 2, 3], "the talker's codec", UNITS.model)
