"""The starting model's own answers to general requests."""

import logging
from pathlib import Path

from espnet_cot.accel.devices import pick_device
from espnet_cot.files.records import write_lines
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.chain import Chain, Link
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.models.speechlm.settings import DecodeSettings, Sampling
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.starting_point import speechlm_folder

log = logging.getLogger(__name__)

ANSWERING = DecodeSettings(reply=Sampling(temperature=0), max_text_pieces=40, batch_size=64, precision="auto")


def answer(recipe: Recipe, requests: list[str], folder: Path) -> None:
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
