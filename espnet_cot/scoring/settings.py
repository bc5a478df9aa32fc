"""Which models listen to the generated speech, and which measure it."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, field_validator

from espnet_cot.config.section import Precision, Section
from espnet_cot.files.local_code import LOCAL_NAME
from espnet_cot.models.inference_settings import SelectSettings

LOCAL_ENDINGS = ("_accuracy", "_share", "_score", "_cost")  # see scoring.kinds


class RecipeSelectSettings(SelectSettings):
    by_judge: bool = False  # the paper's rule: the judge picks what it then scores


class JudgeSettings(Section):
    """A model set to null leaves its metric not computed."""

    judge: str = "openai/whisper-large-v3"
    judge_library: Literal["transformers", "openai-whisper"] = "transformers"
    judge_precision: Precision = "float32"  # of transformers' Whisper
    utmos: str | None = None  # a torch.hub repository, whose code is run: so never by default
    speaker: str | None = "microsoft/wavlm-base-plus-sv"
    batch_size: PositiveInt = 8
    resamples: PositiveInt = 1000

    def for_figures(self) -> dict[str, Any]:
        """What each exchange's figures depend on."""
        return self.model_dump(exclude={"batch_size", "resamples"}) | {"normaliser": "spoken form"}


class ScoreSettings(JudgeSettings):
    perplexity: str | None = "openai-community/gpt2"
    emotion: str | None = "superb/wav2vec2-base-superb-er"
    metrics: list[Annotated[str, Field(pattern=LOCAL_NAME)]] = []  # the recipe's own

    @field_validator("metrics")
    @classmethod
    def _check_endings(cls, files: list[str]) -> list[str]:
        if not all(file.removesuffix(".py").endswith(LOCAL_ENDINGS) for file in files):
            raise ValueError(f"a metric's name says which way is better, by ending in {', '.join(LOCAL_ENDINGS)}")
        return files


class JointScoreSettings(JudgeSettings):
    dev_judge: str = "openai/whisper-small"  # chooses the number of passes
    dev_utterances: PositiveInt = 200
    spelled_but: list[str] | None = None  # for a corpus of spelled letters and digits: its only whole words
