"""One phase of training, from indexed chains to a model folder. Stages 7 and 8 differ only in what they pass."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from espnet_cot.errors import UserError
from espnet_cot.files.records import write_json
from espnet_cot.files.stamps import Work
from espnet_cot.files.workspace import Product
from espnet_cot.speechlm.description import Description, locate_model
from espnet_cot.speechlm.settings import PhaseSettings
from espnet_cot.stages import index, products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.starting_point import starting_point
from espnet_cot.stages.tokenize import identity_of

if TYPE_CHECKING:
    from espnet_cot.speechlm.folder import Bundle

log = logging.getLogger(__name__)

HISTORY = "history.json"
HISTORY_FORMAT = 1


@dataclass(frozen=True)
class Phase:
    recipe: Recipe
    product: Product
    settings: PhaseSettings
    mix: dict[str, float]
    dev_chains: list[str]  # the first is the model's own
    start: Product | None = None

    def run(self) -> None:
        work = self._work()
        if self.recipe.needs_doing(work):
            self._train(work)

    def _work(self) -> Work:
        recipe, model = self.recipe, self.recipe.settings.model
        used = [*((name, "train") for name in self.mix), *((name, "dev") for name in self.dev_chains)]
        for name, set_name in used:
            index.require_current(recipe, name, set_name)
        if self.start and recipe.require(self.start).settings["model"] != model.model_dump():
            raise UserError(f"{recipe.path(self.start)} was trained with other `model` settings: run stage 7 again")
        inputs = [products.TEXT, *map(products.units, index.SETS), *(products.index(*pair) for pair in used)]
        settings = {
            "model": model,
            "starting_point": starting_point(model),
            "phase": self.settings.for_weights(),
            "corpus_weights": {
                name: corpus.weight for name, corpus in recipe.settings.corpora.items() if corpus.weight != 1
            },
            "chains": {name: recipe.chains[name] for name in self.mix},
        }
        return recipe.work(self.product, settings, *inputs, *([self.start] if self.start else []))

    def _train(self, work: Work) -> None:
        from espnet_cot.compute import count_parameters, pick_device
        from espnet_cot.speechlm.task import ChainTask
        from espnet_cot.training.loop import train

        recipe, settings = self.recipe, self.settings
        device, bundle = pick_device(recipe.flags.ngpu), self._starting_model()
        train_parts = index.load_indexed(recipe, "train", self.mix)
        dev_parts = index.load_indexed(recipe, "dev", dict.fromkeys(self.dev_chains, 1.0))
        if (longest := max(part.lengths.max() for part in (*train_parts, *dev_parts))) > bundle.model.max_rows:
            raise UserError(
                f"an example has {longest} rows; set model.max_rows to the backbone's {bundle.model.max_rows}"
            )
        task = ChainTask(bundle, train_parts, dev_parts, settings)
        # A run per key: other settings never overwrite a run, and going back to its settings finds it finished.
        run_folder = work.folder.parent / "runs" / work.key
        write_json(run_folder / "settings.json", work.settings)
        parameters = count_parameters(bundle.model)
        log.info(
            "%.1fM parameters, %d batches an epoch, in %s", parameters / 1e6, len(task.schedule.epoch(0)), run_folder
        )
        progress = train(bundle.model, task, settings, run_folder, device)
        log.info("Keeping the weights of step %d", progress.kept_step)
        bundle.voice = train_parts[0].examples.typical_voice()
        with work.building() as folder:
            bundle.save(folder)
            curves = {"dev": progress.history, "train": progress.train_history}
            write_json(folder / HISTORY, {"format": HISTORY_FORMAT, "kept_step": progress.kept_step, **curves})

    def _starting_model(self) -> "Bundle":
        import torch

        from espnet_cot.speechlm.folder import Bundle
        from espnet_cot.speechlm.text import load_text_tokenizer
        from espnet_cot.units.catalog import load_identified

        recipe, model = self.recipe, self.recipe.settings.model
        identity, chain = identity_of(recipe, "train"), recipe.chains[self.dev_chains[0]]
        torch.manual_seed(self.settings.seed)
        if folder := recipe.path(self.start) if self.start else model.init and locate_model(model.init):
            Description.read(folder).require_tokenizer(identity, folder)
            bundle = Bundle.load(folder, "cpu")
        else:
            text, codebooks = (
                load_text_tokenizer(recipe.path(products.TEXT)),
                load_identified(identity, "cpu").codebooks,
            )
            bundle = Bundle.create(model, text, identity, codebooks, chain)
        bundle.take_on(chain, [recipe.chains[name] for name in self.mix], index.voice_frames(recipe, "train"))
        return bundle
