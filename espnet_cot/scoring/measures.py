"""The models that stage 11 runs on clips or texts. Naming one loads nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.scoring.settings import JudgeSettings

JUDGES = ("judge", "dev_judge")
RATE = 16_000  # of the clips that every measure takes


@dataclass(frozen=True)
class Measure:
    name: str
    model: str | None
    library: str = "transformers"
    precision: str = "float32"

    def fetch(self) -> None:
        """Have the model at hand, or say why it cannot be had."""
        if self.model is None:
            raise UserError(f"score.{self.name} names no model")
        if self.library == "transformers":
            fetch_model(self.model)
        elif self.library in ("openai-whisper", "torch.hub") and not Path(self.model).expanduser().exists():
            self.load("cpu")  # these two download only as they load

    def load(self, device: str) -> Callable[[Sequence[Any]], Sequence[Any]]:
        from espnet_cot.models.external.whisper import load_whisper
        from espnet_cot.scoring import embeddings, mos, perplexity

        loaders: dict[str, Callable[[Any, str], Any]] = {
            **dict.fromkeys(
                JUDGES, lambda model, device: load_whisper(model, self.library, device, self.precision).hear
            ),
            "perplexity": perplexity.TextLikelihood,
            "dnsmos": mos.DnsMos,
            "utmos": mos.Utmos,
            "speaker": embeddings.speaker_embedder,
            "emotion": embeddings.emotion_embedder,
        }
        return loaders[self.name](self.model, device)


def measures_of(settings: JudgeSettings) -> dict[str, Measure]:
    measures = (
        Measure("judge", settings.judge, settings.judge_library, settings.judge_precision),
        Measure("dnsmos", "speechmos", "onnxruntime"),
        Measure("utmos", settings.utmos, "torch.hub"),
        *(Measure(name, model) for name, model in settings if name in ("perplexity", "speaker", "emotion")),
        *(Measure(name, model, precision=settings.judge_precision) for name, model in settings if name == "dev_judge"),
    )
    return {measure.name: measure for measure in measures}
