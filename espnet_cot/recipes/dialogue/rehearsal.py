"""In stage 6, for the base model: its own answers to the general requests that post-training rehearses."""

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_lines
from espnet_cot.files.search import numbered_lines
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import IndexedExamples, rendered_sizes
from espnet_cot.models.speechlm.sequences.rehearsal import Rehearsal, rehearsed_links
from espnet_cot.models.speechlm.sequences.render import Renderer
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.starting_point import fetch_start, parts_of, starting_point


def make_answers(recipe: Recipe) -> None:
    for system in recipe.trained.values():
        plan = _plan(recipe, system.settings.train, recipe.chains[system.chain])
        if plan and recipe.needs_doing(plan):
            fetch_start(recipe)
            recipe.run_job(plan, deferred("recipes.dialogue.jobs.rehearsal:answer", recipe, plan.settings["requests"]))


def answers_used(recipe: Recipe, settings: PhaseSettings, chain: Chain) -> list[Artifact]:
    return [artifacts.rehearsal(plan.folder.name)] if (plan := _plan(recipe, settings, chain)) else []


def rehearsed(
    recipe: Recipe, settings: PhaseSettings, main: list[IndexedExamples], renderer: Renderer
) -> list[IndexedExamples]:
    """To be trained on beside `main`, which are the parts of the system's own chain."""
    plan, chain = _plan(recipe, settings, main[0].chain), rehearsed_links(main[0].chain)
    if not (plan and chain and settings.rehearsal and (records := read_lines(plan.folder / RECORDS))):
        return []
    examples = Rehearsal([(record["request"], record["answer"]) for record in records], main[0].examples)
    weight = settings.rehearsal.share * sum(len(part.lengths) * part.weight for part in main) / len(records)
    return [
        IndexedExamples(chain, examples, examples.of(chain), rendered_sizes(chain, examples, renderer).rows, weight)
    ]


def _plan(recipe: Recipe, settings: PhaseSettings, chain: Chain) -> Plan | None:
    if not (settings.rehearsal and settings.rehearsal.share and rehearsed_links(chain) and parts_of(recipe)):
        return None
    files = recipe.files_named([settings.rehearsal.requests])
    lines = (" ".join(line.split()) for file in files for _, line in numbered_lines(file))
    if not (requests := list(dict.fromkeys(lines))):
        raise UserError(
            f"train.rehearsal.requests: {settings.rehearsal.requests} is empty; give a request on each line"
        )
    requests = requests[: settings.rehearsal.count]
    return recipe.plan(artifacts.rehearsal(fingerprint(requests)), {"requests": requests, **starting_point(recipe)})
