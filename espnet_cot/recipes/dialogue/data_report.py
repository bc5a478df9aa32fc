"""`data/report/`: what stages 1 to 3 kept, what they dropped and why, and what looks wrong."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from espnet_cot.corpora.problems import FORMAT, REPORT, describe
from espnet_cot.data.manifests import Exchange, turns_of
from espnet_cot.data.turns import LENGTH_REASONS
from espnet_cot.files.atomic import write_text
from espnet_cot.files.markdown import table
from espnet_cot.files.records import Record, read_versioned, write_json
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.recipe import Recipe

log = logging.getLogger(__name__)

Dropped = list[tuple[str, str]]  # id and reason
NO_SET = "no set"
PICTURE = "turn_lengths.png"
SHOWN_WARNINGS = 100


def listed(reasons: list[str]) -> str:
    return ", ".join(f"{count} ({reason})" for reason, count in Counter(reasons).items()) or "none"


def write_report(
    recipe: Recipe, folder: Path, sets: dict[str, list[Exchange]], dropped: dict[str, Dropped], split: Record
) -> None:
    summaries = {name: _summary(exchanges) for name, exchanges in sets.items()}
    trained_on = {turn.speaker for turn in turns_of(sets["train"])}
    for name, counted in summaries.items():
        shared = trained_on & {turn.speaker for turn in turns_of(sets[name])} if name != "train" else ()
        counted["speakers also in train"] = len(shared)
    reasons = {name: dict(Counter(reason for _, reason in losses)) for name, losses in dropped.items() if losses}
    earlier = [artifact(name) for name in recipe.settings.corpora for artifact in (artifacts.corpus, artifacts.audio)]
    reports = {artifact.name: read_versioned(recipe.path(artifact) / REPORT, FORMAT) for artifact in earlier}
    own_warnings = [
        warning
        for name in recipe.sets
        if name not in ("train", "dev")
        for warning in _test_set_warnings(name, summaries[name], reasons.get(name, {}))
    ]
    if reasons.get(NO_SET):
        detail = listed([reason for _, reason in dropped[NO_SET]])
        own_warnings.append({"where": NO_SET, "reason": "some conversations give no exchange", "detail": detail})
    warnings = [*own_warnings, *(warning for report in reports.values() for warning in report["warnings"])]
    content = {"sets": summaries, "dropped_by_reason": reasons, "warnings": warnings, **split}
    write_json(
        folder / REPORT,
        {"format": FORMAT, **content, "dropped": {name: dict(losses) for name, losses in dropped.items()}},
    )
    _draw_lengths(sets, folder / PICTURE)
    counts = {name: report["dropped_by_reason"] for name, report in reports.items()} | reasons
    write_text(folder / "REPORT.md", _page(summaries, counts, warnings))
    for name, summary in summaries.items():
        log.info("%s: %s", name, ", ".join(f"{value} {key}" for key, value in summary.items() if value))
    log.info("Utterances left out: %s", listed([reason for losses in dropped.values() for _, reason in losses]))
    for warning in own_warnings:
        log.warning("Warning: %s", describe(warning))
    log.info("%d warnings; see %s/REPORT.md", len(warnings), recipe.path(artifacts.DATA_REPORT))


def _summary(exchanges: list[Exchange]) -> Record:
    turns = turns_of(exchanges)
    return {
        "conversations": len({turn.conversation for turn in turns}),
        "speakers": len({turn.speaker for turn in turns}),
        "exchanges": len(exchanges),
        "hours": round(sum(turn.duration for turn in turns) / 3600, 3),
        "model-labelled turns": sum("model_labelled" in turn.custom for turn in turns),
        "synthetic turns": sum("synthetic" in turn.custom for turn in turns),
    }


def _test_set_warnings(name: str, summary: Record, reasons: dict[str, int]) -> list[Record]:
    warnings = []
    if lost := {reason: count for reason, count in reasons.items() if reason in LENGTH_REASONS}:
        detail = ", ".join(f"{count} utterances: {reason}" for reason, count in lost.items())
        warnings.append({"where": name, "reason": "the length rules thin this test set", "detail": detail})
    if count := summary["model-labelled turns"]:
        warnings.append(
            {"where": name, "reason": "scores will be against a model's transcripts", "detail": f"{count} turns"}
        )
    return warnings


def _draw_lengths(sets: dict[str, list[Exchange]], path: Path) -> None:
    from matplotlib.figure import Figure

    lengths = {name: np.array([turn.duration for turn in turns_of(exchanges)]) for name, exchanges in sets.items()}
    figure, longest = Figure(figsize=(7, 3), layout="constrained"), max(seconds.max() for seconds in lengths.values())
    axes = figure.subplots()
    for name, seconds in lengths.items():
        axes.hist(
            seconds,
            bins=30,
            range=(0, longest),
            weights=np.full(len(seconds), 100 / len(seconds)),
            histtype="step",
            label=f"{name} ({len(seconds):,} turns)",
        )
    axes.set(xlabel="Turn length (s)", ylabel="Share of the set (%)", xlim=(0, longest))
    axes.legend(frameon=False)
    figure.savefig(path)


def _page(summaries: dict[str, Record], dropped: dict[str, dict[str, int]], warnings: list[Record]) -> str:
    sets = table(["set", *summaries["train"]], [[name, *summary.values()] for name, summary in summaries.items()])
    left_out = table(
        ["from", "reason", "utterances"], [[name, *each] for name, counts in dropped.items() for each in counts.items()]
    )
    # Indented, so that the user's names and text stay text.
    lines = "".join(f"    {describe(warning)}\n" for warning in warnings[:SHOWN_WARNINGS]) or "None.\n"
    more = f"\n`report.json` has all {len(warnings)}.\n" if len(warnings) > SHOWN_WARNINGS else ""
    return (
        f"# Data\n\n{sets}\n![Turn lengths]({PICTURE})\n\n## Left out\n\n{left_out}\n"
        f"Each is listed in the `report.json` of its folder or, for a set, of this one.\n\n## Warnings\n\n{lines}{more}"
    )
