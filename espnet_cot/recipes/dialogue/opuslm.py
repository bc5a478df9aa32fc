"""The part of stage 4 that turns the checkpoint named by `model.opuslm` into a model folder."""

from pathlib import Path

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import files_digest
from espnet_cot.files.espnet import locate_checkpoint, read_config
from espnet_cot.files.pretrained import SMALL_FILES, fetch_folder
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer


def import_model(recipe: Recipe, name: str) -> None:
    units, local = recipe.settings.units, Path(name).expanduser()
    if not units.ssl or not units.has_codec:
        raise UserError("model.opuslm needs its own `units`, an SSL stream on a codec: see conf/train_opuslm.yaml")
    files = files_digest(locate_checkpoint(name)) if local.exists() else None
    plan = recipe.plan(
        artifacts.OPUSLM, {"from": name, "files": files, "units": units.once_fitted}, artifacts.CENTROIDS
    )
    if recipe.needs_doing(plan):
        config_file, weights = locate_checkpoint(name)
        config = read_config(config_file)
        for text_model in {config.get("subword_model"), config.get("transformer_conf", {}).get("hf_model_tag")}:
            if text_model and not Path(text_model).is_dir():
                fetch_folder(text_model, allow_patterns=list(SMALL_FILES), ignore_patterns=["*/*"])
        fetch_tokenizer(recipe)
        recipe.run_job(plan, deferred("recipes.dialogue.jobs.opuslm:convert", recipe, config_file, weights))
