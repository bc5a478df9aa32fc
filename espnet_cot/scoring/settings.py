"""Which models listen to the generated speech."""

from typing import Any

from pydantic import PositiveInt

from espnet_cot.config.section import Section


class SelectSettings(Section):
    model: str = "facebook/wav2vec2-base-960h"  # CTC, so never the judge


class ScoreSettings(Section):
    judge: str = "openai/whisper-large-v3"
    batch_size: PositiveInt = 8
    resamples: PositiveInt = 1000

    def for_figures(self) -> dict[str, Any]:
        return self.model_dump(exclude={"batch_size"})
