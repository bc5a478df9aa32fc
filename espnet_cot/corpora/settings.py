"""Which corpus to read, and how."""

import difflib
import importlib.util
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from espnet_cot.config.section import Section
from espnet_cot.files.local_code import LOCAL_NAME

RANGE = Field(min_length=2, max_length=2)  # its two ends, to draw between
Factors = Annotated[list[Annotated[float, Field(ge=0.5, le=2)]], RANGE]


def lhotse_recipes() -> list[str]:
    """By their file names, because importing Lhotse brings torch."""
    spec = importlib.util.find_spec("lhotse")
    files = Path(spec.origin).parent.glob("recipes/[a-z]*.py") if spec and spec.origin else ()
    return sorted({file.stem for file in files} - {"utils"})


class MiniSettings(Section):
    train_exchanges: NonNegativeInt = 800
    dev_exchanges: NonNegativeInt = 80
    test_exchanges: NonNegativeInt = 100
    # Further calls, by set, in which the user makes two requests and then asks three times about them.
    recall_calls: dict[Literal["train", "dev", "test"], PositiveInt] = {}
    # Further calls in which each request is said twice, hurriedly and slowly, and the reply depends on which.
    pace_calls: dict[Literal["train", "dev", "test"], PositiveInt] = {}


class DialogueSettings(Section):
    """How typed dialogues are spoken. A voice is `john`, `ljspeech`, `cori`, or any Piper voice's .onnx file."""

    voices: list[str] = Field(default=["john", "ljspeech"], min_length=1)  # the users of train and dev
    test_voices: list[str] = Field(default=["cori"], min_length=1)
    agent_voice: str = "ljspeech"
    variants: PositiveInt = 16  # of each voice, which differ in the next three
    pitch: Factors = [0.84, 1.2]
    formants: Factors = [0.9, 1.1]
    speed: Factors = [0.9, 1.25]
    reverberation: Annotated[list[Annotated[float, Field(ge=0, le=3)]], RANGE] = [0.0, 0.6]  # seconds to fall by 60 dB
    snr: Annotated[list[Annotated[float, Field(ge=-20, le=100)]], RANGE] = [5.0, 30.0]  # dB
    telephone_share: Annotated[float, Field(ge=0, le=1)] = 0.2
    most: dict[Literal["train", "dev", "test"], PositiveInt] = {}  # dialogues to speak, by set; all by default
    max_words: PositiveInt = 150  # of a message; a dialogue ends before a longer one
    agent_names: list[str] = []  # speakers who are the agent, beside `assistant` and the like

    @property
    def all_voices(self) -> list[str]:
        return [*self.voices, *self.test_voices, self.agent_voice]

    @model_validator(mode="after")
    def _check_voices(self) -> Self:
        if heard := set(self.test_voices) & {*self.voices, self.agent_voice}:
            raise ValueError(f"{min(heard)} is a test voice, so it cannot be in `voices` or be the agent's")
        return self


class CorpusSettings(Section):
    kind: str = "calls"  # one in catalog.py, a Lhotse recipe, or a reader of your own: local/NAME.py
    source: str | None = None  # a folder or a table; $NAME takes a variable of db.sh
    download: str | None = None  # the address of a .tar.gz, for when that variable is not set
    set: Annotated[str, Field(pattern=r"^\w+$")] | None = None  # the whole corpus goes to this set
    single_turns: bool = False  # no dialogue: each utterance is a turn to train ASR and TTS on
    weight: PositiveFloat = 1.0  # how often an epoch holds each of its examples
    max_dropped_share: Annotated[float, Field(ge=0, le=1)] = 0.05  # of faulty rows, past which the stage fails
    swap_channels: list[
        str
    ] = []  # conversations whose two channels are the other way round, where the audio cannot tell
    pause: PositiveFloat = 0.5  # a longer silence between timed words starts a new utterance
    transcriber: str | None = "openai/whisper-small"  # for calls that have no transcript
    texts: list[str] = []  # further columns, or keys of `custom`, to keep for a chain of your own
    allow_commands: bool = False  # run the pipes in a wav.scp or a Lhotse manifest
    options: dict[str, Any] = {}  # for a Lhotse recipe
    mini: MiniSettings = MiniSettings()
    dialogues: DialogueSettings = DialogueSettings()

    @field_validator("kind")
    @classmethod
    def _check_kind(cls, kind: str) -> str:
        from espnet_cot.corpora.catalog import KINDS  # late, for its readers import these settings

        if kind not in KINDS and not re.match(LOCAL_NAME, kind) and kind not in (recipes := lhotse_recipes()):
            close = difflib.get_close_matches(kind, [*KINDS, *recipes], n=1)
            hint = "".join(f" (perhaps {name})" for name in close)
            raise ValueError(f"expected {', '.join(KINDS)}, local/NAME.py or a Lhotse recipe{hint}")
        return kind

    @model_validator(mode="after")
    def _check_set(self) -> Self:
        if self.single_turns and self.set not in (None, "train"):
            raise ValueError("a corpus of single turns has no replies to score, and is for the set train alone")
        return self

    @property
    def is_local(self) -> bool:
        return bool(re.match(LOCAL_NAME, self.kind))

    @property
    def whole_set(self) -> str | None:
        """Eval2000 is never trained on by default."""
        return self.set or ("train" if self.single_turns else "eval2000" if self.kind == "eval2000" else None)

    def for_reading(self) -> dict[str, Any]:
        """What stage 1 depends on, but for the files themselves."""
        unused = {"set", "dialogues"} if self.kind != "dialogues" else set()  # a typed corpus's set decides its voices
        return self.model_dump(exclude={"weight", "single_turns", "source", "download", *unused})
