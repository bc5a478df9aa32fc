"""In stage 6, for the base model: its own answers to the general requests that post-training rehearses."""

import functools
import logging
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_lines, write_lines
from espnet_cot.files.search import numbered_lines
from espnet_cot.models.speechlm.sequences.chain import Chain, Link
from espnet_cot.models.speechlm.sequences.datasets import IndexedExamples, rendered_sizes
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.models.speechlm.sequences.rehearsal import Rehearsal, rehearsed_links
from espnet_cot.models.speechlm.sequences.render import Renderer
from espnet_cot.models.speechlm.settings import DecodeSettings, PhaseSettings, Sampling
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.starting_point import fetch_start, parts_of, speechlm_folder, starting_point

log = logging.getLogger(__name__)

ANSWERING = DecodeSettings(reply=Sampling(temperature=0), max_text_pieces=40, batch_size=64, precision="auto")


def make_answers(recipe: Recipe) -> None:
    for system in recipe.trained.values():
        plan = _plan(recipe, system.settings.train, recipe.chains[system.chain])
        if plan and recipe.needs_doing(plan):
            fetch_start(recipe)
            recipe.run_job(plan, functools.partial(_answer, recipe, plan.settings["requests"]))


def answers_used(recipe: Recipe, settings: PhaseSettings, chain: Chain) -> list[Artifact]:
    return [artifacts.rehearsal(plan.folder.name)] if (plan := _plan(recipe, settings, chain)) else []


def rehearsed(
    recipe: Recipe, settings: PhaseSettings, own: list[IndexedExamples], renderer: Renderer
) -> list[IndexedExamples]:
    """To be trained on beside `own`, which are the parts of the system's own chain."""
    plan, chain = _plan(recipe, settings, own[0].chain), rehearsed_links(own[0].chain)
    if not (plan and chain and settings.rehearsal and (records := read_lines(plan.folder / RECORDS))):
        return []
    examples = Rehearsal([(record["request"], record["answer"]) for record in records], own[0].examples)
    weight = settings.rehearsal.share * sum(len(part.lengths) * part.weight for part in own) / len(records)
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


def _answer(recipe: Recipe, requests: list[str], folder: Path) -> None:
    from espnet_cot.accel.devices import pick_device
    from espnet_cot.models.speechlm.folder import Bundle

    start = speechlm_folder(recipe)
    assert start is not None
    bundle = Bundle.load(start, pick_device(recipe.flags.ngpu)).for_decoding(ANSWERING.precision)
    task = next((link.task for link in bundle.description.chain.links if link.target == REPLY), "reply")
    chain = Chain(links=[Link(task=task, given=[TRANSCRIPT], target=REPLY)])
    bundle.prepare_for_chain(chain, [chain], 0)
    decoded = bundle.decoder(ANSWERING).decode(chain, {request: {TRANSCRIPT: request} for request in requests})
    answers = {request: each.texts[REPLY] for request, each in decoded.items()}
    # An answer that rambles past the limit would teach the model to stop in mid-sentence.
    whole = [{"request": request, "answer": text.cleaned} for request, text in answers.items() if not text.truncated]
    write_lines(folder / RECORDS, whole)
    log.info("  %d general requests to rehearse; %d had answers too long", len(whole), len(answers) - len(whole))
