"""Stage 3: utterances dealt to train, dev and test, with each speaker or recording in one set."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import (
    RECORDINGS,
    Exchange,
    Utterance,
    read_manifest,
    read_utterances,
    write_manifest,
    write_utterances,
)
from espnet_cot.data.marks import MARKS, Marks, copies
from espnet_cot.data.settings import SplitSettings
from espnet_cot.data.splits import assign_sets
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.stages.format_audio import audio_digests
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.recipes.joint.settings import Settings

log = logging.getLogger(__name__)

LOANS = "loans.json"
FORMAT = 1


def run(recipe: JointRecipe) -> None:
    settings = recipe.settings
    whole_sets = {name: corpus.whole_set for name, corpus in settings.corpora.items()}
    made_from = {"split": settings.split, "sets": whole_sets, "text": settings.utterances.text}
    inputs = [artifact(name) for name in whole_sets for artifact in (artifacts.corpus, artifacts.audio)]
    plans = {name: recipe.plan(artifacts.data(name), made_from, *inputs) for name in recipe.sets}
    if not [plan for plan in plans.values() if recipe.needs_doing(plan)]:
        return
    manifests = (recipe.path(artifacts.audio(name)) / RECORDINGS for name in whole_sets)
    recordings = {each["id"]: each for path in manifests for each in read_manifest(path)}
    groups: dict[str, list[Utterance]] = {}
    own_sets: dict[str, str | None] = {}
    fixed = set()
    for corpus, whole_set in whole_sets.items():
        for utterance in (each for each in _utterances(recipe, corpus) if each.recording in recordings):
            its_set = whole_set or utterance.custom.get("set")
            key = group_of(utterance, settings) if not whole_set and its_set in (None, "train") else f"all of {its_set}"
            groups.setdefault(key, []).append(utterance)
            own_sets[key] = its_set
            fixed |= {key} if whole_set else set()
    loans = plans["train"].folder / LOANS
    shares = SplitSettings(dev_share=settings.split.dev_share, test_share=settings.split.test_share)
    try:
        earlier = read_versioned(loans, FORMAT)["lent"] if loans.is_file() else {}
        draws = {key: group[0].drawn_as for key, group in groups.items() if key == group[0].conversation}
        assigned, lent = assign_sets(own_sets, shares, earlier, recipe.sets, fixed, draws)
    except UserError as error:
        raise UserError(f"split.by is {settings.split.by}, and there are too few for every set to have one") from error
    audio = audio_digests(recipe)
    sets = {each.id: assigned[key] for key, group in groups.items() if assigned[key] in plans for each in group}
    marks = {each.id: Marks.of([Exchange(each.id, each, each)], audio) for group in groups.values() for each in group}
    if copied := copies(marks, sets):
        log.warning(
            "Warning: %d utterances are left out, such as %s, for copies are held out", len(copied), min(copied)
        )
    for name, plan in plans.items():
        kept = (each for group in groups.values() for each in group if each.id not in copied)
        if not (utterances := [each for each in kept if sets.get(each.id) == name]):
            raise UserError(f"every utterance of {name} is a copy of one that is held out; remove the copies")
        used = dict.fromkeys(each.recording for each in utterances)
        with plan.building() as folder:
            write_utterances(folder, utterances)
            Marks.union(marks[each.id] for each in utterances).write(folder / MARKS)
            write_manifest(folder / RECORDINGS, (recordings[key] for key in used))
            write_json(folder / LOANS, {"format": FORMAT, "lent": lent})
        minutes, speakers = sum(each.duration for each in utterances) / 60, len({each.voice for each in utterances})
        log.info("%s: %d utterances of %d speakers, %.1f minutes", name, len(utterances), speakers, minutes)
    if left_out := sum(len(group) for key, group in groups.items() if assigned[key] not in plans):
        log.info("Left out %d utterances, whose set is not one of the recipe's", left_out)


def group_of(utterance: Utterance, settings: Settings) -> str:
    return utterance.voice if settings.split.by == "speaker" else utterance.conversation


def _utterances(recipe: JointRecipe, corpus: str) -> Iterator[Utterance]:
    field = recipe.settings.utterances.text
    for utterance in read_utterances(recipe.path(artifacts.corpus(corpus))):
        if field is None or field not in recipe.settings.corpora[corpus].texts:
            yield utterance
        elif field in utterance.custom:
            yield replace(utterance, text=str(utterance.custom[field]))
        else:
            raise UserError(f"utterances.text is {field}, which the utterance {utterance.id} lacks")
