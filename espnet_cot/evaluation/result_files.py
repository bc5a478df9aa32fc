"""What `evaluate` leaves in its folder: the figures, the tests, each row's record, and a document to read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.evaluation.candidates import Candidate
from espnet_cot.evaluation.figures import REPLIES
from espnet_cot.evaluation.table import Row
from espnet_cot.files.atomic import write_text
from espnet_cot.files.records import Record, write_json, write_lines
from espnet_cot.reporting.documents import markdown, paragraphs
from espnet_cot.reporting.meanings import glossary
from espnet_cot.reporting.results import About, Scored, SetResults
from espnet_cot.reporting.tables import by_metric, metrics_of, paired
from espnet_cot.reporting.verdicts import verdicts
from espnet_cot.scoring.kinds import Ratio
from espnet_cot.scoring.settings import JudgeSettings

METHOD = "evaluation.json"  # also shows that the files beside it are evaluate's own
FORMAT = 1
RESULTS, COMPARISONS, RECORDS, DOCUMENT = FILES = "results.json", "comparisons.json", "records.jsonl", "RESULTS.md"


@dataclass(frozen=True)
class Outcome:
    """Of one model, for each row."""

    candidate: Candidate
    records: list[Record]
    ratios: list[dict[str, Ratio]]


def require_own_folder(out: Path) -> None:
    if out.is_file():
        raise UserError(f"{out}: is a file, and --out names the folder for the results")
    if not (out / METHOD).is_file() and (in_the_way := [name for name in FILES if (out / name).exists()]):
        raise UserError(f"{out}: its {in_the_way[0]} would be overwritten; name another folder for --out")


def write_results(
    out: Path, table: Path, rows: Sequence[Row], outcomes: Sequence[Outcome], score: JudgeSettings
) -> str:
    """Gives the tables, as Markdown."""
    results = SetResults(table.stem, [_scored(table.stem, rows, each) for each in outcomes], score.resamples)
    counts = Counter((each.candidate.name, metric) for each in outcomes for ratios in each.ratios for metric in ratios)
    models = [{"model": each.candidate.name, "settings": each.candidate.overrides} for each in outcomes]
    judge = score.model_dump(include={"judge", "judge_library", "judge_precision", "resamples"})
    write_json(out / METHOD, {"format": FORMAT, "table": table.name, "models": models, "score": judge})
    for name, figures in {RESULTS: results.rows.values(), COMPARISONS: results.comparisons.values()}.items():
        write_json(out / name, [row | {"n": counts[row["system"], row["metric"]]} for row in figures])
    write_lines(out / RECORDS, (record for each in outcomes for record in _with_marks(each)))
    metrics, unit = (
        metrics_of(results, [*results.systems]),
        "conversations" if results.conversations < len(rows) else "rows",
    )
    tables = [by_metric(results, f"{table.name}: {len(rows)} rows", metrics), paired(results, unit)]
    shown = markdown(each for each in tables if each.rows) + paragraphs(map(str, verdicts(results)))
    notes = [f"Figures are in percent. Brackets hold 95% intervals from resampling {unit}."]
    notes += [f"The judge is {score.judge}."] * any(metric.startswith("speech_") for metric in metrics)
    notes += [
        f"The speech of {each.name} is the best of {each.samples} samples."
        for each in (outcome.candidate for outcome in outcomes)
        if each.replying and each.samples > 1
    ]
    document = f"# Results\n\n{paragraphs(notes)}{shown}{markdown([glossary(metrics)])}"
    write_text(out / DOCUMENT, document.rstrip() + "\n")
    return shown


def _scored(set_name: str, rows: Sequence[Row], outcome: Outcome) -> Scored:
    candidate, nothing = outcome.candidate, {metric: (0, 0) for ratios in outcome.ratios for metric in ratios}
    exchanges = [
        {"conversation": row.conversation, "ratios": nothing | ratios}
        for row, ratios in zip(rows, outcome.ratios, strict=True)
    ]
    return Scored(About(candidate.name), set_name, {}, exchanges)


def _with_marks(outcome: Outcome) -> list[Record]:
    return [
        record | {f"{part}_right": bool(ratios[name][0]) for part in REPLIES if (name := f"{part}_accuracy") in ratios}
        for record, ratios in zip(outcome.records, outcome.ratios, strict=True)
    ]
