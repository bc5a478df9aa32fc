"""The talker's shape, and what its folder says of it. Reading that needs no torch."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from espnet_cot.config.loading import Layer, build
from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings

UNITS = UnitSettings(streams=32)  # the acoustic streams are predicted as one vector, so more of them cost nothing
STEPS_A_FRAME = 4  # of 20 ms: a frame is as long as a phoneme, which is too coarse to place one
PARTS = ("speller", "aligner", "synthesizer")
BUNDLED_TALKER = Path(__file__).with_name("weights")
DESCRIPTION, WEIGHTS = "talker.json", "talker.safetensors"
FORMAT = 1


class StackShape(Section):
    layers: PositiveInt
    width: PositiveInt
    hidden: PositiveInt
    kernel: PositiveInt = 3
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1


class Shape(Section):
    speller: StackShape = StackShape(layers=5, width=128, hidden=256, kernel=5)
    aligner: StackShape = StackShape(layers=3, width=192, hidden=256)
    encoder: StackShape = StackShape(layers=4, width=192, hidden=256, kernel=5)
    prosody: StackShape = StackShape(layers=4, width=96, hidden=128, kernel=5)
    decoder: StackShape = StackShape(layers=6, width=320, hidden=640)


class TalkerDescription(Section):
    shape: Shape
    speech_tokenizer: TokenizerIdentity
    voices: list[str]  # that it was made with
    learnt: list[str] = []  # in post-training; each has a synthesizer of its own

    @property
    def all_voices(self) -> list[str]:
        """The first is the default."""
        return list(dict.fromkeys([*self.learnt, *self.voices]))

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, {"format": FORMAT, **self.model_dump()})

    @classmethod
    def read(cls, folder: Path) -> "TalkerDescription":
        if not (path := folder / DESCRIPTION).is_file():
            raise UserError(f"{folder}: not a talker, for it has no {DESCRIPTION}; its recipe writes exp/talker/pack")
        return build(cls, [Layer(str(path), read_versioned(path, FORMAT))])
