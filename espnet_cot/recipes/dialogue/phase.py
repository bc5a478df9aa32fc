"""One phase of training, from indexed chains to a model folder. Stages 7 and 8 differ only in what they pass."""

from dataclasses import dataclass
from pathlib import Path

from espnet_cot.accel.deferred import deferred
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.training_run import run_training
from espnet_cot.recipes.dialogue.drafts import phrases_used
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.rehearsal import answers_used
from espnet_cot.recipes.dialogue.stages import index
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer
from espnet_cot.recipes.dialogue.starting_point import fetch_start, speechlm_folder, starting_point
from espnet_cot.recipes.dialogue.tables import turn_table


@dataclass(frozen=True)
class Phase:
    recipe: Recipe
    artifact: Artifact
    settings: PhaseSettings
    mix: dict[str, float]
    dev_chains: list[str]  # the first is the model's own
    start: Artifact | None = None
    system: str = "pretrain"

    @property
    def chain(self) -> Chain:
        return self.recipe.chains[self.dev_chains[0]]

    @property
    def start_folder(self) -> Path | None:
        return self.recipe.path(self.start) if self.start else speechlm_folder(self.recipe)

    def run(self) -> None:
        plan = self._plan()
        if not self.recipe.needs_doing(plan, is_a_model=True):
            return
        recipe, model = self.recipe, self.recipe.settings.model
        for set_name in index.SETS:
            turn_table(recipe, set_name)  # once, and not by each rank
        if not self.start and not model.starts_from_speechlm:
            fetch_tokenizer(recipe)
            if model.backbone:
                fetch_model(model.backbone)
        fetch_start(recipe)
        train = deferred("recipes.dialogue.jobs.train:run_loop", self)
        save = deferred("recipes.dialogue.jobs.train:save", self)
        run_training(
            recipe, plan, train, save, self.system, self.start_folder, keep_optimizer=self.settings.keep_optimizer
        )

    def _plan(self) -> Plan:
        recipe, model = self.recipe, self.recipe.settings.model
        used = [*((name, "train") for name in self.mix), *((name, "dev") for name in self.dev_chains)]
        inputs = [artifacts.TEXT, *map(artifacts.units, index.SETS), *(artifacts.index(*pair) for pair in used)]
        inputs += answers_used(recipe, self.settings, self.chain) + phrases_used(recipe)
        settings = {
            "model": model,
            "starting_point": starting_point(recipe),
            "phase": self.settings.for_weights(),
            "corpus_weights": {
                name: corpus.weight for name, corpus in recipe.settings.corpora.items() if corpus.weight != 1
            },
            "chains": {name: recipe.chains[name] for name in self.mix},
        }
        return recipe.plan(self.artifact, settings, *inputs, *([self.start] if self.start else []))
