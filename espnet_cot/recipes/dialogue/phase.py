"""One phase of training, from indexed chains to a model folder. Stages 7 and 8 differ only in what they pass."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.learning.restoring import links_not_improved
from espnet_cot.models.speechlm.sequences.datasets import BaseDataset
from espnet_cot.models.speechlm.sequences.text import load_text_tokenizer
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.training_run import run_training
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.rehearsal import answers_used, rehearsed
from espnet_cot.recipes.dialogue.stages import index
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer, identity_of, load_tokenizer_of
from espnet_cot.recipes.dialogue.starting_point import fetch_start, speechlm_folder, starting_point
from espnet_cot.recipes.dialogue.tables import turn_table

if TYPE_CHECKING:
    from espnet_cot.models.speechlm.folder import Bundle
    from espnet_cot.training.checkpoints import Progress
    from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Phase:
    recipe: Recipe
    artifact: Artifact
    settings: PhaseSettings
    mix: dict[str, float]
    dev_chains: list[str]  # the first is the model's own
    start: Artifact | None = None
    system: str = "pretrain"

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
        start = recipe.path(self.start) if self.start else speechlm_folder(recipe)
        run_training(recipe, plan, self._run_loop, self._save, self.system, start)

    def _plan(self) -> Plan:
        recipe, model = self.recipe, self.recipe.settings.model
        used = [*((name, "train") for name in self.mix), *((name, "dev") for name in self.dev_chains)]
        inputs = [artifacts.TEXT, *map(artifacts.units, index.SETS), *(artifacts.index(*pair) for pair in used)]
        inputs += answers_used(recipe, self.settings, recipe.chains[self.dev_chains[0]])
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

    def _save(self, run_folder: Path, folder: Path, progress: "Progress") -> None:
        from espnet_cot.models.speechlm.network.lora import add_adapters
        from espnet_cot.training.checkpoints import load_kept_weights

        bundle = self._starting_model()
        merge = add_adapters(bundle.model, self.settings.lora) if self.settings.lora else lambda: None
        load_kept_weights(run_folder, bundle.model, but=self._restored(progress))
        merge()
        if not self.recipe.is_from_base:  # the talker's voices have names
            bundle.voice = index.load_examples(self.recipe, "train").typical_voice()
        bundle.save(folder, self.recipe.path(artifacts.CENTROIDS))

    def _restored(self, progress: "Progress") -> tuple[str, ...]:
        """The prefixes of the weights that stay as they started."""
        if not self.recipe.is_from_base or self.settings.keep == "last":
            return ()
        figures, chain = {each["step"]: each for each in progress.history}, self.recipe.chains[self.dev_chains[0]]
        links = links_not_improved(chain, figures[0], figures[progress.kept_step])
        for task in links:
            log.info("Link %s did no better on dev, and stays as it was", task)
        return tuple(prefix for prefixes in links.values() for prefix in prefixes)

    def _run_loop(self, folder: Path, device: str, ranks: "Ranks") -> "Progress":
        from espnet_cot.accel.devices import count_parameters
        from espnet_cot.models.speechlm.learning.task import ChainTask
        from espnet_cot.models.speechlm.network.lora import add_adapters
        from espnet_cot.training.loop import train

        recipe, settings, bundle = self.recipe, self.settings, self._starting_model()
        train_parts = index.load_indexed(recipe, "train", self.mix)
        own_parts = [part for part in train_parts if part.chain is recipe.chains[self.dev_chains[0]]]
        train_parts += rehearsed(recipe, settings, own_parts, bundle.renderer) if own_parts else []
        dev_parts = index.load_indexed(recipe, "dev", dict.fromkeys(self.dev_chains, 1.0))
        if (longest := max(part.lengths.max() for part in (*train_parts, *dev_parts))) > bundle.model.max_rows:
            raise UserError(
                f"an example has {longest} rows; set model.max_rows to the backbone's {bundle.model.max_rows}"
            )
        millions = count_parameters(bundle.model) / 1e6
        if settings.lora:
            add_adapters(bundle.model, settings.lora)
        task = ChainTask(bundle, train_parts, dev_parts, settings)
        if ranks.rank == 0:
            log.info("%.1fM parameters, %d batches an epoch, in %s", millions, len(task.schedule.epoch(0)), folder)
        return train(bundle.model, task, settings, folder, device, ranks)

    def _starting_model(self) -> "Bundle":
        import torch

        from espnet_cot.models.speechlm.folder import Bundle
        from espnet_cot.models.speechlm.network.chat_model import ChatLM

        recipe, model = self.recipe, self.recipe.settings.model
        identity, chain = identity_of(recipe, "train"), recipe.chains[self.dev_chains[0]]
        torch.manual_seed(self.settings.seed)
        if folder := recipe.path(self.start) if self.start else speechlm_folder(recipe):
            Description.read(folder).require_tokenizer(identity, folder)
            bundle = Bundle.load(folder, "cpu")
        else:
            text, codebooks = (
                load_text_tokenizer(recipe.path(artifacts.TEXT)),
                load_tokenizer_of(recipe, "train", "cpu").codebooks,
            )
            bundle = Bundle.create(model, text, identity, codebooks, chain)
        bundle.prepare_for_chain(chain, [recipe.chains[name] for name in self.mix], index.voice_frames(recipe, "train"))
        if isinstance(bundle.model, ChatLM):
            examples = index.load_examples(recipe, "train")
            assert isinstance(examples, BaseDataset)
            bundle.model.get_used_to(examples.typical_turns())
            for name in reversed(model.learn_voices):  # the last to be added is the default
                bundle.add_voice(name, examples.speech_of(name))
        return bundle
