"""The tables of a set, as plain text that each format escapes in its own way."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from espnet_cot.files.records import Record
from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.reporting.results import SetResults
from espnet_cot.scoring.kinds import kind_of, table_order

NOT_COMPUTED = "not computed"
HEADLINES = (
    *("given_transcript_wer", "asr_wer", "text_rouge1"),
    *("speech_wer", "speech_rouge1", "selected_speech_wer", "selected_speech_rouge1"),
    *("text_needed_word", "speech_needed_word", "human_needed_word", "cut_share"),
)
TESTED = (
    "speech_accuracy",
    "text_accuracy",
    "speech_rouge1",
    "selected_speech_rouge1",
    "speech_wer",
    "text_rouge1",
    "asr_wer",
)
TEST_NOTE = (
    "A system is called better where the interval of the difference leaves out zero and p is below 0.05. p is "
    "two-sided, from {}, and is not corrected for the number of tests."
)
SEEDS_NOTE = (
    "Seeds: {}. A figure of several is their mean, with their standard deviation after ±. Its interval, and any test "
    "of it, is Student's t over both the seeds and the conversations."
)
LEGEND = [
    "Rates, ROUGE, METEOR and distinct-n are in percent, and parameters in millions, less the speech tokenizer's. "
    "Brackets hold 95% intervals from resampling conversations.",
    "speech_* is the first sample, and selected_speech_* the best of its samples by a CTC model, which is not the "
    "judge. The best has the fewest word errors against the system's own reply text or, in a system with no reply "
    "text such as direct, is the most like what is heard in its other samples.",
    "Speech WER is against the system's own reply text; ROUGE and METEOR are against the human reply. codec is the "
    "human reply passed through the speech tokenizer: the floor for speech WER. cut_share counts the exchanges in "
    "which clean-up cut a text, and *_unfinished_share those whose speech stops before its text does.",
]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    not_computed: dict[str, list[str]] = field(default_factory=dict)  # metrics, by the message of their failure


def tables_of(results: SetResults) -> list[Table]:
    groups = dict.fromkeys(each.about.group for each in results.systems.values() if each.about.group != MAIN_GROUP)
    tables = [headlines(results), paired(results), every_metric(results), *(_ablations(results, g) for g in groups)]
    return [table for table in tables if table.rows]


def headlines(results: SetResults) -> Table:
    title = f"{results.name}: {results.size} exchanges in {results.conversations} conversations"
    return by_metric(results, title, [metric for metric in HEADLINES if metric != "given_transcript_wer"])


def every_metric(results: SetResults) -> Table:
    tags = results.group(MAIN_GROUP)
    table = by_metric(results, f"{results.name}: every metric", metrics_of(results, tags))
    return replace(table, not_computed=not_computed(results, tags))


def metrics_of(results: SetResults, tags: list[str]) -> list[str]:
    """All that apply to these systems, computed or not."""
    lacking = (metric for tag in tags for metric in results.systems[tag].not_computed)
    return sorted({*lacking, *(metric for tag, metric in results.rows if tag in tags)}, key=table_order)


def not_computed(results: SetResults, tags: list[str]) -> dict[str, list[str]]:
    reasons = {metric: why for tag in tags for metric, why in results.systems[tag].not_computed.items()}
    metrics = sorted(reasons, key=table_order)
    return {why: [metric for metric in metrics if reasons[metric] == why] for why in reasons.values()}


def gaps(results: SetResults, tags: list[str]) -> list[str]:
    """A note on each outside system that supplied only some of the replies."""
    notes = []
    for system in (results.systems[tag] for tag in tags):
        counts = {
            part: sum(exchange["id"] in ids for exchange in system.exchanges)
            for part, ids in (system.supplied or {}).items()
        }
        if min(counts.values(), default=results.size) < results.size:
            given = " and ".join(f"{part} for {count}" for part, count in counts.items())
            notes.append(
                f"{system.about.label}, an outside system, supplied {given} of the {results.size} exchanges. "
                "What it left out counts as empty in its figures."
            )
    return notes


def _notes(results: SetResults, tags: list[str]) -> list[str]:
    seeds = ", ".join(f"{results.seeds[tag]} of {tag}" for tag in tags if results.seeds[tag] > 1)
    return gaps(results, tags) + [SEEDS_NOTE.format(seeds)] * bool(seeds)


def by_metric(results: SetResults, title: str, metrics: list[str]) -> Table:
    tags = results.group(MAIN_GROUP)
    rows = [[metric, *(cell(results, tag, metric) for tag in tags)] for metric in metrics]
    header = ["metric", *(_label(results, tag) for tag in tags)]
    table = Table(title, header, [row for row in rows if any(row[1:])], _notes(results, tags))
    selections = {tag: selection for tag in tags if (selection := results.systems[tag].about.selection)}
    if len({*selections.values()}) > 1:
        table.rows.append(["selected_* is", *(selections.get(tag, "") for tag in tags)])
    return table


def paired(results: SetResults, unit: str = "conversations") -> Table:
    """The first system against each of the others. `unit` is what was resampled."""
    first, *others = [tag for tag in results.group(MAIN_GROUP) if not results.systems[tag].about.is_floor] or [""]
    rows = [
        [metric, f"{_label(results, first)} - {_label(results, other)}", *paired_test(results, first, other, metric)]
        for metric in TESTED
        for other in others
        if (first, other, metric) in results.comparisons
    ]
    return tests_table(results, rows, unit)


def tests_table(results: SetResults, rows: list[list[str]], unit: str) -> Table:
    header = ["metric", "systems", "difference", "p", "better"]
    how = f"Student's t over seeds and {unit}" if results.has_seeds else f"swapping the two systems within {unit}"
    return Table(f"{results.name}: paired tests", header, rows, [TEST_NOTE.format(how)])


def _ablations(results: SetResults, group: str) -> Table:
    """A row per system, after the one that it is an ablation of."""

    def with_bases() -> Iterator[str]:
        for tag in results.group(group):
            yield from (name for name in (results.systems[tag].about.against, tag) if name in results.systems and name)

    tags = list(dict.fromkeys(with_bases()))
    metrics = [metric for metric in HEADLINES if any((tag, metric) in results.rows for tag in results.group(group))]
    rows = []
    for tag in tags:
        pair = tag, results.systems[tag].about.against or ""
        tested = next((metric for metric in TESTED if (*pair, metric) in results.comparisons), None)
        test = [tested, *paired_test(results, *pair, tested)] if tested else [""] * 4
        rows.append([_label(results, tag), *(cell(results, tag, metric) for metric in metrics), *test])
    header = ["system", *metrics, "tested on", "change", "p", "better"]
    return Table(f"{results.name}: {group}", header, rows, _notes(results, results.group(group)))


def paired_test(results: SetResults, first: str, second: str, metric: str) -> list[str]:
    row = results.comparisons[first, second, metric]
    if row["p"] is None:
        return [_figure(row, "+"), "", "one conversation cannot tell"]
    winner = first if (row["value"] > 0) == kind_of(metric).higher_is_better else second
    return [_figure(row, "+"), f"{row['p']:.3f}", _label(results, winner) if is_clear(row) else "no clear difference"]


def is_clear(test: Record) -> bool:
    return test["p"] is not None and test["p"] < 0.05 and not test["low"] <= 0 <= test["high"]


def _label(results: SetResults, tag: str) -> str:
    return results.systems[tag].about.label


def cell(results: SetResults, tag: str, metric: str) -> str:
    if row := results.rows.get((tag, metric)):
        return _figure(row)
    return NOT_COMPUTED if metric in results.systems[tag].not_computed else ""


def _figure(row: Record, sign: str = "") -> str:
    form = f"{sign}z.{kind_of(row['metric']).digits}f"
    exact = row["low"] is None or row["metric"] == "parameters"
    deviation = f" ±{row['deviation']:{form}}" if "deviation" in row and row["metric"] != "parameters" else ""
    return f"{row['value']:{form}}{deviation}" + ("" if exact else f" [{row['low']:{form}}, {row['high']:{form}}]")
