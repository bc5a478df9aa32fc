"""Settings of the training loop."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from espnet_cot.config.section import Precision, Section

# In a run's folder.
CHECKPOINT = "checkpoint.pt"
KEPT = "kept.safetensors"
FINISHED = "finished.json"  # what is left of the checkpoint once a run has given its model

WITHOUT_EFFECT_ON_WEIGHTS = {
    *("save_every", "keep_optimizer", "log_every", "log_to", "log_examples"),
    *("parallel", "checkpoint_activations", "compile"),
}


class LoopSettings(Section):
    max_steps: NonNegativeInt = 1000
    batch_rows: PositiveInt = 4000  # the token budget of one packed batch
    accumulate: PositiveInt = 1
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    backbone_rate_scale: NonNegativeFloat = 1.0
    weight_decay: NonNegativeFloat = 0.1
    warmup_steps: NonNegativeInt = 50
    decay_share: Annotated[float, Field(ge=0, le=1)] = 0.5  # the last steps, over which the rate falls to zero
    clip: PositiveFloat = 1.0
    seed: NonNegativeInt = 0
    eval_every: PositiveInt = 200
    keep: Literal["best", "last"] = "best"  # `best` has the lowest dev loss
    save_every: PositiveInt = 200
    keep_optimizer: bool = False  # the last checkpoint stays when the run has finished
    log_every: PositiveInt = 20
    log_to: Literal["tensorboard", "wandb"] = "tensorboard"
    log_examples: NonNegativeInt = 2  # of dev, decoded at each evaluation but the first
    precision: Precision = "auto"  # of the arithmetic; weights stay float32
    parallel: Literal["ddp", "fsdp"] = "ddp"  # on several ranks
    checkpoint_activations: bool = False
    compile: bool = False  # the repeated blocks, by torch.compile

    def for_weights(self) -> dict[str, Any]:
        """What the weights depend on: a run resumes whatever the rest is."""
        return self.model_dump(exclude=WITHOUT_EFFECT_ON_WEIGHTS)
