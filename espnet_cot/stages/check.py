"""Before the first stage of a run: say which settings will not take effect, because their stage is not run."""

import logging
from collections.abc import Mapping

from espnet_cot.files.records import Record
from espnet_cot.files.stamps import read_stamp
from espnet_cot.files.workspace import Product
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.workshop import Workshop

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    settings = recipe.settings
    wanted = {products.DATA_REPORT: {"turns": settings.turns.model_dump(), "split": settings.split.model_dump()}}
    if recipe.pretrain_mix:
        wanted[products.PRETRAINED] = {"phase": settings.pretrain.for_weights()}
    for tag, system in recipe.trained.items():
        wanted[products.model(tag)] = {
            "model": settings.model.model_dump(),
            "phase": system.settings.train.for_weights(),
        }
    for tag, system in recipe.systems.items():
        own = system.settings
        for set_name in recipe.test_sets:
            wanted[products.decoded(tag, set_name)] = {
                "decode": own.decode.for_outputs(),
                "test": own.test.model_dump(),
                "cascade": own.cascade.model_dump(),
            }
            wanted[products.speech(tag, set_name)] = {"select": own.select.model_dump()}
            wanted[products.scores(tag, set_name)] = {"score": settings.score.for_figures()}
    note_unapplied(recipe, wanted)


def note_unapplied(recipe: Workshop, wanted: Mapping[Product, Record]) -> None:
    """`wanted` holds groups of settings, by the product that they go into."""
    corpora = {products.corpus(name): {"corpus": own.for_reading()} for name, own in recipe.settings.corpora.items()}
    for product, groups in {**corpora, **wanted}.items():
        if product.stage < recipe.flags.stage and (stamp := read_stamp(recipe.path(product))):
            used = {group: stamp.settings.get(group, values) for group, values in groups.items()}
            keys = ((group, key) for group in groups for key in groups[group] | used[group])
            if changed := [key for group, key in keys if used[group].get(key) != groups[group].get(key)]:
                message = "Note: %s was made with another %s, and is used as it is; to apply yours, run from stage %d"
                log.warning(message, product.name, ", ".join(changed), product.stage)
