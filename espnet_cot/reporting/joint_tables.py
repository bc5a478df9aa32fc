"""The tables of a joint recipe, with a row for each system."""

from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.reporting.results import SetResults
from espnet_cot.reporting.tables import Table, cell, metrics_of, not_computed, paired_test, tests_table

HEADLINES = ("asr_wer", "speech_wer")
LEGEND = [
    "Rates are in percent, and parameters in millions, less the vocoder's. Brackets hold 95% intervals from resampling "
    "recordings, so they speak for these speakers and for one training seed.",
    "asr_* compares the model's transcripts with the corpus's, in lower case and with no punctuation. speech_* is of "
    "the model's speech for the same sentences; its WER is what the judge hears against them. vocoder is the real "
    "recording through log-mel and the same vocoder.",
    "The number of passes is the one that did best on dev, unless conf fixes it.",
]


def tables_of(results: SetResults) -> list[Table]:
    return [table for table in (*headlines(results), _paired(results), every_metric(results)) if table.rows]


def headlines(results: SetResults) -> list[Table]:
    """A table for each group, which ends with the floor."""
    tables = []
    for group in dict.fromkeys(each.about.group for each in results.systems.values() if not each.about.is_floor):
        rows = []
        for tag in dict.fromkeys([*results.group(group), *(t for t, s in results.systems.items() if s.about.is_floor)]):
            passes = results.systems[tag].about.passes
            figures = (cell(results, tag, metric) for metric in HEADLINES)
            rows.append([tag, *figures, *(str(passes.get(task, "")) for task in ("stt", "tts"))])
        title = f"{results.size} utterances" if group == MAIN_GROUP else group
        tables.append(Table(f"{results.name}: {title}", ["system", *HEADLINES, "STT passes", "TTS passes"], rows))
    return tables


def every_metric(results: SetResults) -> Table:
    metrics = metrics_of(results, [*results.systems])
    metrics = [metric for metric in metrics if any((tag, metric) in results.rows for tag in results.systems)]
    rows = [[tag, *(cell(results, tag, metric) for metric in metrics)] for tag in results.systems]
    return Table(
        f"{results.name}: every metric", ["system", *metrics], rows, [], not_computed(results, [*results.systems])
    )


def _paired(results: SetResults) -> Table:
    rows = [
        [metric, f"{first} - {second}", *paired_test(results, first, second, metric)]
        for wanted in HEADLINES
        for first, second, metric in results.comparisons
        if metric == wanted
    ]
    return tests_table(results, rows, "recordings")
