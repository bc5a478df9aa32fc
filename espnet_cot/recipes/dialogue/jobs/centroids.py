"""Stage 4's k-means, on an SSL model's states."""

import heapq
import random
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.data.manifests import read_utterances
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import levelled_turns
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.units.catalog import load_codec
from espnet_cot.units.centroids import write_centroids
from espnet_cot.units.kmeans import fit_centroids
from espnet_cot.units.settings import CENTROIDS, SslSettings
from espnet_cot.units.ssl import HOP, RATE

SHORT_TURN = 5  # frames


def fit(recipe: Recipe, settings: SslSettings, folder: Path) -> None:
    data, device = recipe.path(artifacts.data("train")), pick_device(recipe.flags.ngpu)
    frame_rate = codec.frame_rate if (codec := load_codec(recipe.settings.units, device)) else RATE / HOP
    # Turns from all over the set, and only as many as could be needed.
    rng, most = random.Random(0), settings.fit_frames // SHORT_TURN + 1
    turns = heapq.nsmallest(most, read_utterances(data), key=lambda _: rng.random())
    batches = levelled_turns(data, turns, RATE, 16)
    write_centroids(folder / CENTROIDS, fit_centroids((clips for _, clips in batches), settings, frame_rate, device))
