"""Which models listen to the generated speech, and which measure it."""

from typing import Any, Literal

from pydantic import PositiveInt

from espnet_cot.config.section import Section, optional


class SelectSettings(Section):
    model: str = "facebook/wav2vec2-base-960h"  # CTC, so never the judge


class RecipeSelectSettings(SelectSettings):
    by_judge: bool = optional(False)  # the paper's rule: the judge picks what it then scores


class ScoreSettings(Section):
    """A model set to null leaves its metric not computed."""

    judge: str = "openai/whisper-large-v3"
    judge_library: Literal["transformers", "openai-whisper"] = "transformers"
    perplexity: str | None = "openai-community/gpt2"
    utmos: str | None = None  # a torch.hub repository, whose code is run: so never by default
    speaker: str | None = "microsoft/wavlm-base-plus-sv"
    emotion: str | None = "superb/wav2vec2-base-superb-er"
    batch_size: PositiveInt = 8
    resamples: PositiveInt = 1000

    def for_figures(self) -> dict[str, Any]:
        """What each exchange's figures depend on."""
        return self.model_dump(exclude={"batch_size", "resamples"})
