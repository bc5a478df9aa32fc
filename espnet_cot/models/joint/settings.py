"""Settings of the joint model: its log-mel, its shape, its six tasks, and how it refines."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from espnet_cot.config.section import Section
from espnet_cot.training.settings import LoopSettings

TaskName = Literal["stt", "tts", "st2t", "st2s", "t2t", "s2s"]
TASKS: tuple[TaskName, ...] = ("stt", "tts", "st2t", "st2s", "t2t", "s2s")
WRITING: tuple[TaskName, ...] = ("stt", "st2t", "t2t")  # these end in the CTC head, and the others in the L1 head
Proportion = Annotated[float, Field(ge=0, le=1)]


class MelSettings(Section):
    """log10 of Slaney's filters on magnitudes. The defaults are those of SpeechT5's HiFi-GAN."""

    rate: PositiveInt = 16_000
    bins: PositiveInt = 80
    hop: PositiveInt = 256  # samples
    window: PositiveInt = 1024
    lowest: NonNegativeFloat = 80.0  # Hz
    highest: PositiveFloat = 7600.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.lowest < self.highest <= self.rate / 2:
            raise ValueError("`highest` must lie between `lowest` and half of `rate`")
        if self.hop * 2 > self.window:
            raise ValueError("`hop` can be half of `window` at most")
        return self


class NetworkSettings(Section):
    layers: PositiveInt = 12
    text_layers: PositiveInt = 3  # of the text encoder, and of the duration model
    width: PositiveInt = 384
    heads: PositiveInt = 4
    expansion: PositiveInt = 4  # of the feed-forward layers
    kernel: PositiveInt = 15
    channels: PositiveInt = 64  # of the convolutions over log-mel
    stack: Literal[1, 2, 3, 4] = 2  # log-mel frames to one frame of the network
    fusion: Literal["add", "concatenate"] = "add"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % (2 * self.heads) or self.kernel % 2 == 0:
            raise ValueError("`width` must be a multiple of twice `heads`, and `kernel` must be odd")
        return self


class TaskShares(Section):
    """Every paired utterance is heard, for its alignment. These are the other tasks' rows for each one heard."""

    tts: Proportion = 0.5
    st2t: Proportion = 0.25
    st2s: Proportion = 0.25
    t2t: PositiveFloat = 0.25
    s2s: PositiveFloat = 0.25


class MaskSettings(Section):
    t2t_characters: Proportion = 0.25
    span_frames: PositiveInt = 10  # of log-mel, in S2S
    span_starts: Proportion = 0.06
    least: Proportion = 0.1  # ST2T and ST2S draw their share from here to `most`
    most: Proportion = 0.9
    own_text: Proportion = 0.5  # of ST2T's rows, whose text is the model's own first pass, as in refinement


class AugmentSettings(Section):
    """Tempo changes a whole example. The rest changes only what STT and ST2T hear."""

    tempo: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    warp: Annotated[float, Field(ge=0, lt=0.5)] = 0.05  # of the frequency axis
    colour: NonNegativeFloat = 0.2  # a smooth random gain over frequency, in standard deviations
    bands: NonNegativeInt = 2
    band_bins: NonNegativeInt = 12
    gaps_per_second: NonNegativeFloat = 1.0
    gap_seconds: NonNegativeFloat = 0.08


class LossSettings(Section):
    """Weights beside CTC's 1: for a frame's mean L1, and for a symbol's duration."""

    mel: PositiveFloat = 2.0
    duration: PositiveFloat = 0.05


class TrainSettings(LoopSettings):
    """`batch_rows` counts frames of paired speech. Unpaired rows come on top, so that equal steps hear equally much."""

    tasks: Annotated[list[TaskName], Field(min_length=1)] = list(TASKS)
    shares: TaskShares = TaskShares()
    masks: MaskSettings = MaskSettings()
    augment: AugmentSettings = AugmentSettings()
    loss: LossSettings = LossSettings()
    keep: Literal["best", "last"] = "last"  # CTC's dev loss rises long before its errors do

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not {"stt", "tts"} & {*self.tasks}:
            raise ValueError("`tasks` must hold stt or tts")
        if self.checkpoint_activations:
            raise ValueError("`checkpoint_activations` is for the dialogue model; lower `batch_rows` instead")
        if self.compile:
            raise ValueError("`compile` is for the dialogue model")
        return self


class DecodeSettings(Section):
    """Passes left null are chosen on dev data in a recipe, and are all of them elsewhere."""

    stt_passes: PositiveInt | None = None
    tts_passes: PositiveInt | None = None
    thresholds: list[Proportion] = [0.99, 0.95, 0.9]  # before each further pass, less sure characters are masked
    unmasked: list[Proportion] = [0.25, 0.5, 0.75]  # of the log-mel, in each further pass
    length_scale: Annotated[float, Field(ge=0.25, le=4)] = 1.0  # above 1 is slower
    batch_size: PositiveInt = 32

    @model_validator(mode="after")
    def _check(self) -> Self:
        for passes, schedule in (("stt_passes", "thresholds"), ("tts_passes", "unmasked")):
            if (getattr(self, passes) or 1) > len(getattr(self, schedule)) + 1:
                raise ValueError(f"`{schedule}` needs a value for each of `{passes}` but the first")
        return self

    def for_outputs(self) -> dict[str, Any]:
        return self.model_dump(exclude={"batch_size"})


class VocoderSettings(Section):
    model: str | None = None  # a SpeechT5 HiFi-GAN; null is Griffin-Lim
    iterations: PositiveInt = 32  # of Griffin-Lim
