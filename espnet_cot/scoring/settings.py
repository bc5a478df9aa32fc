"""Which models listen to the generated speech, and which measure it."""

from typing import Any, Literal

from pydantic import PositiveInt

from espnet_cot.config.section import Precision, Section
from espnet_cot.models.inference_settings import SelectSettings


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


class JointScoreSettings(JudgeSettings):
    dev_judge: str = "openai/whisper-small"  # chooses the number of passes
    dev_utterances: PositiveInt = 200
    spelled_but: list[str] | None = None  # for a corpus of spelled letters and digits: its only whole words
