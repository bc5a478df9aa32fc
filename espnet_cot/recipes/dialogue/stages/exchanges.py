"""Stage 3: turns, paired into exchanges, and split by conversation."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.problems import FORMAT, REPORT
from espnet_cot.data.manifests import (
    RECORDINGS,
    Exchange,
    Utterance,
    by_conversation,
    read_manifest,
    read_utterances,
    turns_of,
    write_exchanges,
    write_manifest,
)
from espnet_cot.data.marks import MARKS, Marks, copies
from espnet_cot.data.splits import assign_sets
from espnet_cot.data.turns import BACKCHANNEL, TOO_LONG, build_exchanges, build_single_turns
from espnet_cot.files.digests import weights_digest
from espnet_cot.files.records import Record, read_versioned
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.stages.format_audio import audio_digests
from espnet_cot.recipes.dialogue.data_report import NO_SET, Dropped, listed, write_report
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.restoring import restored

log = logging.getLogger(__name__)

SHOWN_ROLES = 8
# By the reason for which an utterance is in no exchange.
REMEDIES = {
    BACKCHANNEL: "lower turns.min_words",
    TOO_LONG: "give the transcript finer times, or raise turns.max_seconds",
    "wholly overlapped": "check the times, or set turns.drop_overlapped=false",
    "no other speaker": "a conversation needs two speakers, and if each has a file, a name that these files share",
    "no adjacent turn": "name two speakers who take turns, or raise turns.max_gap",
    "role may not reply": "name a role of the corpus in turns.reply_roles",
}


@dataclass
class Conversation:
    given_set: str | None
    fixed: bool  # conf sends its whole corpus there
    exchanges: list[Exchange]
    dropped: Dropped
    roles: Counter[str]  # its utterances, by role


def run(recipe: Recipe) -> None:
    corpora = recipe.settings.corpora
    whole_sets = {name: corpus.whole_set for name, corpus in corpora.items()}
    settings: dict[str, object] = {"turns": recipe.settings.turns, "split": recipe.settings.split, "sets": whole_sets}
    settings["single_turns"] = [name for name, corpus in corpora.items() if corpus.single_turns]
    settings["restorer"] = weights_digest(recipe.settings.turns.restore_with)
    inputs = [artifact(name) for name in corpora for artifact in (artifacts.corpus, artifacts.audio)]
    report = recipe.plan(artifacts.DATA_REPORT, settings, *inputs)
    plans = {name: recipe.plan(artifacts.data(name), settings, *inputs) for name in recipe.sets}
    if not [plan for plan in (*plans.values(), report) if recipe.needs_doing(plan)]:
        return
    recordings = {
        name: {each["id"]: each for each in read_manifest(recipe.path(artifacts.audio(name)) / RECORDINGS)}
        for name in corpora
    }
    conversations = dict(each for name in corpora for each in _conversations(recipe, name, recordings[name]))
    roles = _roles(conversations.values())
    given_sets = {name: each.given_set for name, each in conversations.items() if each.exchanges}
    if not given_sets:
        reasons = [reason for each in conversations.values() for _, reason in each.dropped]
        remedies = "".join(
            f"; {REMEDIES[reason]}" for reason, _ in Counter(reasons).most_common(2) if reason in REMEDIES
        )
        raise UserError(f"the corpus gives no exchange; utterances left out: {listed(reasons)}{remedies}")
    fixed = {name for name, each in conversations.items() if each.fixed}
    draws = {name: each.exchanges[0].turn.drawn_as for name, each in conversations.items() if each.exchanges}
    loans = _earlier_loans(report.folder)
    assigned, lent = assign_sets(given_sets, recipe.settings.split, loans, recipe.sets, fixed, draws)
    audio = audio_digests(recipe)
    marks = {name: Marks.of(conversations[name].exchanges, audio) for name in assigned}
    copied = copies(marks, {name: set_name for name, set_name in assigned.items() if set_name in recipe.sets})
    sets: dict[str, list[Exchange]] = {name: [] for name in recipe.sets}
    dropped: dict[str, Dropped] = {}
    for name, each in conversations.items():
        set_name = assigned.get(name) or each.given_set or NO_SET
        dropped.setdefault(set_name, []).extend(each.dropped)
        if name in copied:
            log.warning("Warning: %s is left out of %s, for %s holds a copy of it", name, set_name, copied[name])
            dropped[set_name] += [(exchange.id, f"a copy is in {copied[name]}") for exchange in each.exchanges]
        elif set_name in sets:
            sets[set_name] += each.exchanges
        else:
            dropped[set_name] += [(exchange.id, "its set is not one of the recipe's") for exchange in each.exchanges]
    if limit := recipe.settings.split.max_train_exchanges:
        dropped["train"] += [(exchange.id, "split.max_train_exchanges") for exchange in sets["train"][limit:]]
        del sets["train"][limit:]
    if empty := [name for name, exchanges in sets.items() if not exchanges]:
        raise UserError(f"every conversation of {empty[0]} is a copy of one that is held out; remove the copies")
    for name, plan in plans.items():
        sets[name] = restored(recipe, name, sets[name])
        used = {turn.recording for turn in turns_of(sets[name])}
        with plan.building() as folder:
            write_exchanges(folder, sets[name])
            Marks.union(marks[call] for call in {each.turn.conversation for each in sets[name]}).write(folder / MARKS)
            write_manifest(
                folder / RECORDINGS,
                (each for by_id in recordings.values() for key, each in by_id.items() if key in used),
            )
    with report.building() as folder:
        write_report(recipe, folder, sets, dropped, {"conversations": assigned, "lent": lent, "roles": roles})


def _conversations(recipe: Recipe, corpus: str, recordings: dict[str, Record]) -> Iterator[tuple[str, Conversation]]:
    settings = recipe.settings.corpora[corpus]
    whole_set, build = settings.whole_set, build_single_turns if settings.single_turns else build_exchanges
    groups = by_conversation(read_utterances(recipe.path(artifacts.corpus(corpus))))
    for name in sorted(groups):
        utterances = groups.pop(name)  # what is merged or dropped is freed as we go
        built = build([_labelled(u, corpus) for u in utterances if u.recording in recordings], recipe.settings.turns)
        dropped = [(utterance.id, reason) for utterance, reason in built.dropped]
        dropped += [
            (utterance.id, "audio not decoded") for utterance in utterances if utterance.recording not in recordings
        ]
        roles = Counter(str(each.custom["role"]) for each in utterances if "role" in each.custom)
        given_set = whole_set or _given_set(utterances)
        yield name, Conversation(given_set, whole_set is not None, built.exchanges, dropped, roles)


def _roles(conversations: Iterable[Conversation]) -> dict[str, Record]:
    """Each role's utterances, and how many of the exchanges it replies in."""
    spoken, replies = Counter[str](), Counter[str]()
    for each in conversations:
        spoken.update(each.roles)
        replies.update(str(exchange.reply.custom.get("role")) for exchange in each.exchanges)
    shown = [f"{role} ({count} utterances, {replies[role]} replies)" for role, count in spoken.most_common(SHOWN_ROLES)]
    if shown:
        log.info("Roles: %s%s", ", ".join(shown), ", and more" * (len(spoken) > SHOWN_ROLES))
    if len(replying := [role for role, _ in spoken.most_common() if replies[role]]) > 1:
        log.info("Several roles reply; to learn one alone, name it, as in --set 'turns.reply_roles=[%s]'", replying[1])
    return {role: {"utterances": count, "replies": replies[role]} for role, count in spoken.items()}


def _given_set(conversation: list[Utterance]) -> str | None:
    """A conversation that its corpus puts in two sets is kept whole, and out of training."""
    named = sorted(
        {each.custom["set"] for each in conversation if "set" in each.custom},
        key=lambda n: (n == "train", n == "dev", n),
    )
    if len(named) > 1:
        log.warning(
            "Warning: %s is in the sets %s; all of it goes to %s",
            conversation[0].conversation,
            " and ".join(named),
            named[0],
        )
    return named[0] if named else None


def _labelled(utterance: Utterance, corpus: str) -> Utterance:
    return replace(utterance, custom={**utterance.custom, "corpus": corpus}) if corpus else utterance


def _earlier_loans(folder: Path) -> dict[str, str]:
    return read_versioned(folder / REPORT, FORMAT)["lent"] if (folder / REPORT).is_file() else {}
