"""Settings of the SpeechLM: its shape, its objective and its decoding."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from espnet_cot.config.section import Precision, Section, stored_if_any
from espnet_cot.models.speechlm.heads.catalog import HEADS
from espnet_cot.models.speechlm.sequences.fields import TextField
from espnet_cot.models.talker.settings import BUNDLED_TALKER
from espnet_cot.training.settings import LoopSettings

Proportion = Annotated[float, Field(ge=0, lt=1)]
BASE = "base"  # where a model is named


class ScratchSettings(Section):
    """The small Llama that is built when no backbone is named."""

    layers: PositiveInt = 4
    width: PositiveInt = 128
    heads: PositiveInt = 4
    feed_forward: PositiveInt = 384
    text_pieces: PositiveInt = 1000

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the number of heads")
        return self


class HeadSettings(Section):
    kind: str = "depth"
    width: PositiveInt = 1024
    code_dim: PositiveInt = 256  # the main axes of the code vectors that are kept
    sampled_streams: PositiveInt | None = 1  # for the depth head; null samples all. See SpeechHead.
    # OpusLM's layout: rows of padding after each text, and the frames to which a voice prompt is cut or padded.
    gap_rows: NonNegativeInt = 0
    voice_rows: NonNegativeInt = 0

    @field_validator("kind")
    @classmethod
    def _check_kind(cls, kind: str) -> str:
        if kind not in HEADS:
            raise ValueError(f"expected one of {', '.join(HEADS)}")
        return kind

    @property
    def delayed(self) -> bool:
        return HEADS[self.kind].delayed


class BaseSettings(Section):
    """The parts of the base model. conf/base.yaml names the usual ones."""

    chat: str
    recogniser: str
    recogniser_precision: Precision = "float32"
    recogniser_beams: PositiveInt = 4
    talker: str | None = None  # a folder that its recipe packed; null is the one that the toolkit brings
    instruction: str = ""

    @property
    def talker_folder(self) -> Path:
        return Path(self.talker).expanduser() if self.talker else BUNDLED_TALKER


class ModelSettings(Section):
    backbone: str | None = None  # a Hugging Face causal LM, by name or folder
    init: str | None = None  # a SpeechLM to start from: `base`, a name or a folder; stage 7 is then skipped
    opuslm: str | None = None  # the same, from a checkpoint in OpusLM's format
    base: BaseSettings | None = None
    learn_voices: list[str] = []  # speakers or roles whose replies teach the talker a voice of that name
    learn_phrases: bool = Field(default=False, exclude_if=lambda on: not on)  # the users', for the recogniser to expect
    scratch: ScratchSettings = ScratchSettings()
    head: HeadSettings = HeadSettings()
    voice_seconds: PositiveFloat = 3.0
    max_rows: PositiveInt = 4096  # longer examples are left out of training, and reported

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        if self.init and self.opuslm:
            raise ValueError("init and opuslm both name a model to start from; set one to null")
        if self.head.kind == "talker":
            raise ValueError("the talker is the base model's head; set init to base, and leave head.kind as it was")
        return self

    @property
    def starts_from_speechlm(self) -> bool:
        return bool(self.init or self.opuslm)


class LossSettings(Section):
    text: NonNegativeFloat = 1.0
    end: NonNegativeFloat = 1.0
    streams: list[NonNegativeFloat] = Field(default=[1.0, 0.5], min_length=1)  # the last holds for later streams
    guide: NonNegativeFloat = 0.0  # speech rows also name the text piece that they should be near


class NoiseSettings(Section):
    """Damage to the model's input in training. The targets stay whole."""

    user_codes: Proportion = 0.0  # codes of the user's speech that are replaced at random
    reply_frames: Proportion = 0.0  # teacher-forced frames that are hidden, so that the model must read the text
    dropout: Proportion = 0.0


class LoraSettings(Section):
    rank: PositiveInt = 16
    alpha: PositiveInt = 32
    dropout: Proportion = 0.0


class RehearsalSettings(Section):
    """For the base model: general requests, which it learns to answer as it did before training."""

    requests: str = "conf/general_requests.txt"  # one to a line
    count: PositiveInt | None = None  # the first of them alone, for a run too short to meet the rest
    share: NonNegativeFloat = 0.5  # of them in an epoch, for each of the system's own examples


class PhaseSettings(LoopSettings):
    """Pre-training or post-training."""

    # Chains by name, and how often an epoch holds each of their examples. In post-training the system's own has 1.
    mix: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    loss: LossSettings = LossSettings()
    noise: NoiseSettings = NoiseSettings()
    lora: LoraSettings | None = None
    rehearsal: RehearsalSettings | None = None


class Sampling(Section):
    temperature: NonNegativeFloat = 0.8  # 0 is greedy
    top_k: NonNegativeInt = 30  # 0 keeps all
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0


class CleanupSettings(Section):
    """Loops are always cut. The paper's two further rules cut ordinary replies too."""

    enabled: bool = True
    cut_third_pair: bool = False  # a reply ends before any two words occur together a third time
    reply_ratio: PositiveFloat | None = None  # a reply's words, in multiples of the transcript's
    reply_floor: PositiveInt = 12  # words that a reply may have however short the transcript


class DecodeSettings(Section):
    transcript: Sampling = Sampling(temperature=0.0)
    reply: Sampling = Sampling()  # and any other text
    speech: Sampling = Sampling()
    fields: dict[str, Sampling] = stored_if_any({})  # for a chain's own texts; a label is otherwise greedy
    samples: PositiveInt = 10
    max_text_pieces: PositiveInt = 256
    max_speech_seconds: PositiveFloat = 30.0
    cleanup: CleanupSettings = CleanupSettings()
    seed: NonNegativeInt = 0
    batch_size: PositiveInt = 16
    # Of the backbone. In bfloat16, rounding lets the batch sway a draw.
    precision: Precision = "float32"
    cuda_graphs: bool = False

    def sampling_of(self, name: str, field: TextField) -> Sampling:
        return self.fields.get(name) or (Sampling(temperature=0.0) if field.values else getattr(self, field.decode))

    def for_outputs(self) -> dict[str, Any]:
        return self.model_dump(exclude={"batch_size", "cuda_graphs"} if self.precision == "float32" else None)
