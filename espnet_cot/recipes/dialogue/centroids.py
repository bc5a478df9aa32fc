"""The part of stage 4 that gives an SSL stream its centroids."""

from pathlib import Path

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import content_digest, weights_digest
from espnet_cot.files.pretrained import locate_file
from espnet_cot.models.folder import locate_model
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer
from espnet_cot.units.centroids import take_centroids, write_centroids
from espnet_cot.units.settings import CENTROIDS, SslSettings


def make_centroids(recipe: Recipe) -> None:
    units, model = recipe.settings.units, recipe.settings.model
    assert units.ssl is not None
    if units.ssl.centroids or model.init:
        source = locate_file(units.ssl.centroids) if units.ssl.centroids else locate_model(model.init or "") / CENTROIDS
        plan = recipe.plan(
            artifacts.CENTROIDS,
            {"taken": source.is_file() and content_digest([source]), "clusters": units.ssl.clusters},
        )
        if recipe.needs_doing(plan):
            with plan.building() as folder:
                _take(source, units.ssl, folder)
        return
    if model.opuslm:
        raise UserError(
            "model.opuslm knows only the units that it was trained on: name its k-means in units.ssl.centroids"
        )
    made_from = {"units": units, "files": weights_digest(units.ssl.model), "codec": weights_digest(units.model)}
    plan = recipe.plan(artifacts.CENTROIDS, made_from, artifacts.data("train"))
    if recipe.needs_doing(plan):
        fetch_tokenizer(recipe)
        recipe.run_job(plan, deferred("recipes.dialogue.jobs.centroids:fit", recipe, units.ssl))


def _take(source: Path, settings: SslSettings, folder: Path) -> None:
    if len(centroids := take_centroids(source)) != settings.clusters:
        raise UserError(f"{source}: has {len(centroids)} centroids; set units.ssl.clusters to that")
    write_centroids(folder / CENTROIDS, centroids)
