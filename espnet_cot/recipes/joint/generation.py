"""Transcribing and speaking a set. Stage 9 wants every number of passes, and stage 10 the chosen one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from espnet_cot.accel.deferred import deferred
from espnet_cot.data.manifests import Utterance, read_utterances
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record
from espnet_cot.models.joint.datasets import Example, JointDataset
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.recipe import JointRecipe, System
from espnet_cot.recipes.joint.settings import Settings

Prompted = tuple[Utterance, Utterance | None]  # with the utterance that lends its voice


@dataclass(frozen=True)
class Passes:
    """The numbers of passes after which results are wanted."""

    stt: Sequence[int]
    tts: Sequence[int]


def generation_settings(settings: Settings) -> Record:
    weights = weights_digest(settings.vocoder.model)
    return {
        "decode": settings.decode.for_outputs(),
        "test": settings.test,
        "vocoder": settings.vocoder,
        "weights": weights,
    }


def generate(
    recipe: JointRecipe, system: System, plan: Plan, set_name: str, passes: Passes, most: int | None = None
) -> None:
    """For all of a set, or for `most` utterances spread over it."""
    data = recipe.path(artifacts.data(set_name))
    utterances = {each.id: each for each in read_utterances(data)}
    examples, items = JointDataset({}, [Example(each.id, each.voice) for each in utterances.values()]), []
    for example in examples.paired[:: -(-len(utterances) // (most or len(utterances)))]:
        source = examples.prompt_source(example, np.random.default_rng(seed_from(example.id)))
        lender = utterances[source.id] if source and system.settings.test.voice == "speaker" else None
        items.append((utterances[example.id], lender))
    if name := system.settings.vocoder.model:
        fetch_model(name)
    model = recipe.path(artifacts.model(system.owner.tag))
    with plan.in_place():
        body = deferred("recipes.joint.jobs.generate:generate", system.settings, model, data, passes, recipe.flags.ngpu)
        recipe.run_shards(plan, body, items)
