"""All of a dialogue recipe's settings. Each group is defined beside the code that it configures."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from espnet_cot.config.section import Section
from espnet_cot.data.settings import SplitSettings, TurnSettings
from espnet_cot.models.speechlm.settings import DecodeSettings, ModelSettings, PhaseSettings
from espnet_cot.recipes.common.settings import Entry, SharedSettings
from espnet_cot.scoring.settings import RecipeSelectSettings, ScoreSettings
from espnet_cot.units.settings import UnitSettings


class TestSettings(Section):
    voice: Literal["speaker", "default"] = "speaker"  # another turn of the replying speaker, or the model's own prompt
    true_transcript: bool = False  # the system is handed the transcript, and does not listen for it
    corruption: Annotated[float, Field(ge=0, le=1)] = 0.0  # the share of its words that are then wrong
    history: Literal["corpus", "own"] = "corpus"  # `own`: what the system heard and replied in earlier turns
    texts_only: bool = Field(default=False, exclude_if=lambda on: not on)  # no speech is made or scored

    @property
    def gives_transcript(self) -> bool:
        return self.true_transcript or self.corruption > 0


class ZeroShotSettings(Section):
    """The zero-shot cascade. Its reply is sampled and cleaned as `decode` says."""

    asr: str = "openai/whisper-large-v3"
    llm: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    prompt: str = "You are talking with someone on the telephone. Reply to what they say in a sentence or two."
    voice: str = "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    voice_noise: NonNegativeFloat = 1.0  # these two scale the voice's own settings
    voice_length: PositiveFloat = 1.0


class SystemSettings(Entry):
    """By default a system is the chain of its name, trained."""

    chain: str | None = None
    stage_7: bool = True
    stage_8: bool = True  # false decodes with the model that stage 8 starts from
    zero_shot: bool = False
    wavs: str | None = None  # an outside system's folder of audio
    texts: str | None = None  # an outside system's file of texts
    # Its own changes to these groups.
    train: dict[str, Any] = {}
    decode: dict[str, Any] = {}
    test: dict[str, Any] = {}
    select: dict[str, Any] = {}
    cascade: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        sources = [self.like, self.zero_shot, self.wavs or self.texts]
        if sum(map(bool, sources)) > 1:
            raise ValueError("a system is `like` another, `zero_shot`, or from outside, and only one of these")
        if (any(sources) or not self.stage_8) and (self.train or not self.stage_7):
            raise ValueError("`train` and `stage_7` are for a system that is trained; give it a `chain` alone")
        return self


class Settings(SharedSettings):
    turns: TurnSettings = TurnSettings()
    split: SplitSettings = SplitSettings()
    units: UnitSettings = UnitSettings()
    model: ModelSettings = ModelSettings()
    pretrain: PhaseSettings = PhaseSettings(mix={"asr": 1.0, "tts": 1.0, "text": 1.0})
    train: PhaseSettings = PhaseSettings()
    decode: DecodeSettings = DecodeSettings()
    test: TestSettings = TestSettings()
    select: RecipeSelectSettings = RecipeSelectSettings()
    score: ScoreSettings = ScoreSettings()
    cascade: ZeroShotSettings = ZeroShotSettings()
    systems: dict[str, SystemSettings] = {}

    @property
    def sets(self) -> list[str]:
        return self.sets_with(drawn_test=bool(self.split.test_share or self.split.test_calls))
