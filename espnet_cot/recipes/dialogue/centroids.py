"""The part of stage 4 that gives an SSL stream its centroids."""

import functools
import heapq
import random
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import read_utterances
from espnet_cot.files.digests import content_digest, weights_digest
from espnet_cot.files.pretrained import locate_file
from espnet_cot.models.folder import locate_model
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import levelled_turns
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.stages.tokenize import fetch_tokenizer
from espnet_cot.units.centroids import take_centroids, write_centroids
from espnet_cot.units.settings import CENTROIDS, SslSettings

SHORT_TURN = 5  # frames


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
        recipe.run_job(plan, functools.partial(_fit, recipe, units.ssl))


def _take(source: Path, settings: SslSettings, folder: Path) -> None:

    if len(centroids := take_centroids(source)) != settings.clusters:
        raise UserError(f"{source}: has {len(centroids)} centroids; set units.ssl.clusters to that")
    write_centroids(folder / CENTROIDS, centroids)


def _fit(recipe: Recipe, settings: SslSettings, folder: Path) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.units.catalog import load_codec
    from espnet_cot.units.kmeans import fit_centroids
    from espnet_cot.units.ssl import HOP, RATE

    data, device = recipe.path(artifacts.data("train")), pick_device(recipe.flags.ngpu)
    frame_rate = codec.frame_rate if (codec := load_codec(recipe.settings.units, device)) else RATE / HOP
    # Turns from all over the set, and only as many as could be needed.
    rng, most = random.Random(0), settings.fit_frames // SHORT_TURN + 1
    turns = heapq.nsmallest(most, read_utterances(data), key=lambda _: rng.random())
    batches = levelled_turns(data, turns, RATE, 16)
    write_centroids(folder / CENTROIDS, fit_centroids((clips for _, clips in batches), settings, frame_rate, device))
