"""The talker's recipe as its stages see it: its settings and its folders."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from espnet_cot.config.loading import build
from espnet_cot.config.section import Section
from espnet_cot.files.workspace import Product
from espnet_cot.stages.flags import Flags
from espnet_cot.stages.workshop import Workshop
from espnet_cot.talker.settings import PARTS, Shape
from espnet_cot.training.settings import LoopSettings

SETS = ("train", "dev")
PACK = Product("exp/talker/pack", 3, "stages.talker.pack stages.talker.train")


def lessons(voice: str, set_name: str) -> Product:
    return Product(f"dump/lessons/{voice}/{set_name}", 1, "stages.talker.record stages.talker.script")


def part(name: str) -> Product:
    return Product(f"exp/{name}/model", 2, "stages.talker.train stages.talker.tasks")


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


class TalkerRecipe(Workshop):
    def __init__(self, flags: Flags) -> None:
        super().__init__(flags)
        self.conf = build(Settings, self._read_layers(*flags.configs[:2]))  # it decodes nothing
