"""Stage 3: turns, paired into exchanges, and split by conversation."""

import logging
from collections import Counter, defaultdict
from pathlib import Path

from espnet_cot.data.manifests import (
    RECORDINGS,
    Exchange,
    Utterance,
    read_manifest,
    read_utterances,
    turns_of,
    write_exchanges,
    write_manifest,
)
from espnet_cot.data.settings import SETS
from espnet_cot.data.splits import assign_sets
from espnet_cot.data.turns import build_exchanges
from espnet_cot.errors import UserError
from espnet_cot.files.records import Record, read_versioned, write_json
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe

log = logging.getLogger(__name__)

REPORT = "report.json"
FORMAT = 1


def run(recipe: Recipe) -> None:
    settings = {"turns": recipe.settings.turns, "split": recipe.settings.split}
    report, *set_works = (
        recipe.work(product, settings, products.CORPUS, products.AUDIO)
        for product in (products.SPLIT, *map(products.data, SETS))
    )
    if not [work for work in (*set_works, report) if recipe.needs_doing(work)]:
        return
    by_conversation, dropped = _build(recipe)
    own_sets = {name: exchanges[0].turn.custom.get("set") for name, exchanges in by_conversation.items()}
    assigned, lent = assign_sets(own_sets, recipe.settings.split, _earlier_loans(report.folder))
    sets = {
        name: [e for c, exchanges in by_conversation.items() if assigned[c] == name for e in exchanges] for name in SETS
    }
    if limit := recipe.settings.split.max_train_exchanges:
        dropped += [{"id": exchange.id, "reason": "split.max_train_exchanges"} for exchange in sets["train"][limit:]]
        del sets["train"][limit:]
    for work, exchanges in zip(set_works, sets.values(), strict=True):
        used = {turn.recording for turn in turns_of(exchanges)}
        with work.building() as folder:
            write_exchanges(folder, exchanges)
            recordings = read_manifest(recipe.path(products.AUDIO) / RECORDINGS)
            write_manifest(folder / RECORDINGS, (recording for recording in recordings if recording["id"] in used))
    summaries = {name: _summary(exchanges) for name, exchanges in sets.items()}
    reasons = Counter(entry["reason"] for entry in dropped)
    with report.building() as folder:
        content = {
            "sets": summaries,
            "dropped_by_reason": reasons,
            "conversations": assigned,
            "lent": lent,
            "dropped": dropped,
        }
        write_json(folder / REPORT, {"format": FORMAT, **content})
    for name, summary in summaries.items():
        log.info("%s: %s", name, ", ".join(f"{value} {key}" for key, value in summary.items()))
    log.info("Utterances left out: %s", ", ".join(f"{count} ({why})" for why, count in reasons.items()) or "none")


def _build(recipe: Recipe) -> tuple[dict[str, list[Exchange]], list[Record]]:
    conversations: dict[str, list[Utterance]] = defaultdict(list)
    for utterance in read_utterances(recipe.path(products.CORPUS)):
        conversations[utterance.conversation].append(utterance)
    exchanges, dropped = {}, []
    for name in sorted(conversations):
        built = build_exchanges(conversations.pop(name), recipe.settings.turns)
        dropped += [{"id": utterance.id, "reason": reason} for utterance, reason in built.dropped]
        if built.exchanges:
            exchanges[name] = built.exchanges
    if not exchanges:
        reasons = ", ".join(f"{count} {reason}" for reason, count in Counter(e["reason"] for e in dropped).items())
        raise UserError(f"the corpus gives no exchange under the `turns` settings; utterances left out: {reasons}")
    return exchanges, dropped


def _earlier_loans(folder: Path) -> dict[str, str]:
    return read_versioned(folder / REPORT, FORMAT)["lent"] if (folder / REPORT).is_file() else {}


def _summary(exchanges: list[Exchange]) -> Record:
    turns = turns_of(exchanges)
    return {
        "conversations": len({turn.conversation for turn in turns}),
        "speakers": len({turn.speaker for turn in turns}),
        "exchanges": len(exchanges),
        "hours": round(sum(turn.duration for turn in turns) / 3600, 3),
    }
