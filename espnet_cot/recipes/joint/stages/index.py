"""Stage 6: the utterances and lines that can be trained on, with the reason for each that cannot."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import read_utterances
from espnet_cot.files.digests import files_digest
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.records import Record, read_lines, write_lines
from espnet_cot.files.search import numbered_lines
from espnet_cot.models.joint.alphabet import Alphabet, least_counts, plain, text_pieces
from espnet_cot.models.joint.datasets import Example, JointDataset
from espnet_cot.models.joint.store import MelStore
from espnet_cot.pipeline.stamps import Plan, shards_in
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.recipe import PLAIN_SPEECH, PLAIN_TEXT, TRAINING_SETS, JointRecipe, index, mels
from espnet_cot.recipes.joint.settings import PairingSettings
from espnet_cot.recipes.joint.stages.alphabet import alphabet_of
from espnet_cot.recipes.joint.stages.split import group_of

log = logging.getLogger(__name__)

KEPT = "examples.jsonl"
DROPPED = "dropped.jsonl"


def run(recipe: JointRecipe) -> None:
    for set_name in TRAINING_SETS:
        if recipe.needs_doing(plan := _plan(recipe, set_name)):
            _write(plan, _utterances(recipe, set_name))
    if recipe.settings.plain_text and recipe.needs_doing(plan := _text_plan(recipe)):
        _write(plan, _lines(recipe))


def training_inputs(recipe: JointRecipe) -> list[Artifact]:
    settings = recipe.settings
    inputs = [artifacts.TEXT, *(artifact(name) for name in TRAINING_SETS for artifact in (mels, index))]
    return inputs + [PLAIN_SPEECH] * bool(settings.plain_speech) + [PLAIN_TEXT] * bool(settings.plain_text)


def load_examples(recipe: JointRecipe, set_name: str, pairing: PairingSettings | None = None) -> JointDataset:
    """With `pairing`, for training: some speakers give their speech or their text alone, as plain data does."""
    records, shards = read_lines(recipe.path(index(set_name)) / KEPT), shards_in(recipe.path(mels(set_name)))
    groups = sorted({record["group"] for record in records}, key=lambda group: seed_from("pairing", group))
    roles: dict[str, list[Example]] = {"paired": [], "speech": [], "text": []}
    role_of = dict.fromkeys(groups, "paired")
    if pairing:
        # From opposite ends, so that changing one share leaves the other's speakers alone.
        role_of |= dict.fromkeys(groups[: round(len(groups) * pairing.speech_alone)], "speech")
        role_of |= dict.fromkeys(groups[::-1][: round(len(groups) * pairing.text_alone)], "text")
    for record in records:
        roles[role_of[record.pop("group")]].append(Example(**record))
    if not roles["paired"]:
        raise UserError(
            f"`pairing` leaves none of the {len(groups)} {recipe.settings.split.by}s paired; lower its shares"
        )
    speech = [replace(each, text="") for each in roles["speech"]]
    text = [Example(each.id, text=each.text) for each in roles["text"]]
    if pairing and recipe.settings.plain_speech:
        shards += (unpaired := shards_in(recipe.path(PLAIN_SPEECH)))
        store = MelStore(unpaired)
        speech += [Example(name, frames=store.frames(name)) for name in store]
    if pairing and recipe.settings.plain_text:
        text += [Example(**record) for record in read_lines(recipe.path(PLAIN_TEXT) / KEPT)]
    return JointDataset(MelStore(shards), roles["paired"], speech, text)


def _plan(recipe: JointRecipe, set_name: str) -> Plan:
    settings = recipe.settings
    made_from = {"utterances": settings.utterances, "stack": settings.model.stack, "by": settings.split.by}
    return recipe.plan(index(set_name), made_from, artifacts.data(set_name), artifacts.TEXT, mels(set_name))


def _text_plan(recipe: JointRecipe) -> Plan:
    files = recipe.files_named(recipe.settings.plain_text)
    return recipe.plan(PLAIN_TEXT, files_digest(files), artifacts.TEXT, index("train"))


def _utterances(recipe: JointRecipe, set_name: str) -> Iterator[Record]:
    settings, alphabet = recipe.settings, alphabet_of(recipe)
    store = MelStore(shards_in(recipe.path(mels(set_name))))
    for each in read_utterances(recipe.path(artifacts.data(set_name))):
        text, frames = plain(each.text), store.frames(each.id)
        reason = _fault_of(text, alphabet)
        if each.duration > settings.utterances.max_seconds:
            reason = "longer than utterances.max_seconds"
        elif not reason and least_counts(alphabet.encode(text)).sum() > frames // settings.model.stack:
            reason = "audio too short for its transcript"
        kept = {"voice": each.voice, "group": group_of(each, settings), "frames": frames, "text": text}
        yield {"id": each.id, **({"reason": reason} if reason else kept)}


def _lines(recipe: JointRecipe) -> Iterator[Record]:
    alphabet = alphabet_of(recipe)
    longest = max(len(record["text"]) for record in read_lines(recipe.path(index("train")) / KEPT))
    for file in recipe.files_named(recipe.settings.plain_text):
        for where, line in numbered_lines(file):
            for text in text_pieces(line, longest) or [""]:
                reason = _fault_of(text, alphabet)
                yield {"id": where, "reason": reason} if reason else {"id": "", "text": text}


def _fault_of(text: str, alphabet: Alphabet) -> str | None:
    return "no words" if not text else "characters that no training transcript has" if alphabet.unknown(text) else None


def _write(plan: Plan, records: Iterable[Record]) -> None:
    kept: list[Record] = []
    dropped: list[Record] = []
    for record in records:
        (dropped if "reason" in record else kept).append(record)
    counts, examples = Counter(each["reason"] for each in dropped), {each["reason"]: each["id"] for each in dropped}
    why = "; ".join(f"{reason}: {count}, such as {examples[reason]}" for reason, count in counts.items())
    if not kept:
        raise UserError(f"{plan.folder}: nothing can be trained on ({why or 'there is no line'})")
    with plan.building() as folder:
        write_lines(folder / KEPT, kept)
        write_lines(folder / DROPPED, dropped)
    log.info("Kept %d%s", len(kept), f". Dropped, and listed in {DROPPED}: {why}" if why else "")
