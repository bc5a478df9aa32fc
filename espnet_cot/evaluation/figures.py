"""Each row's part in every metric that its table and its model allow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from espnet_cot.console.errors import UserError
from espnet_cot.evaluation.table import ANSWER, Row
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.scoring.kinds import Ratio

if TYPE_CHECKING:
    from espnet_cot.scoring.metrics import TextMetrics

OUTPUTS = (TRANSCRIPT, REPLY, "heard")
REPLIES = {"text": REPLY, "speech": "heard"}  # as written and as heard, by the start of their metrics' names


def alternatives(answer: str, metrics: "TextMetrics") -> list[str]:
    """Less any that has no word, which an empty reply would hold."""
    return [each for each in answer.split("|") if metrics.normalise(each).strip()]


def holds_answer(reply: str, answer: str, metrics: "TextMetrics") -> bool:
    """Any of its alternatives, as whole words, once both sides are normalised."""
    return any(metrics.holds(each, reply)[0] for each in alternatives(answer, metrics))


def require_words_in_answers(rows: Sequence[Row], metrics: "TextMetrics") -> None:
    for row in rows:
        if ANSWER in row.truths and not alternatives(row.truths[ANSWER], metrics):
            raise UserError(
                f"{row.where}: the answer {row.truths[ANSWER]!r} has no word that a reply could hold; "
                "write it in words, or leave the cell empty"
            )


def ratios_of(rows: Sequence[Row], records: Sequence[Record], metrics: "TextMetrics") -> list[dict[str, Ratio]]:
    """By metric, for each row that has what the metric needs. A row that failed has every output, empty."""
    made = [name for name in OUTPUTS if any(record[name] is not None for record in records)]
    return [
        _ratios(row.truths, {name: record[name] or "" for name in made}, metrics)
        | {"failed_share": (int("error" in record), 1)}
        | ({"truncated_share": (int(record["truncated"]), 1)} if {*made} - {TRANSCRIPT} else {})
        for row, record in zip(rows, records, strict=True)
    ]


def _ratios(truths: dict[str, str], outputs: dict[str, str], metrics: "TextMetrics") -> dict[str, Ratio]:
    ratios: dict[str, Ratio] = {}

    def add_errors(part: str, reference: str, text: str) -> None:
        ratios[f"{part}_wer"] = metrics.word_errors(reference, text)
        ratios[f"{part}_cer"] = metrics.character_errors(reference, text)

    if TRANSCRIPT in truths and TRANSCRIPT in outputs:
        add_errors("asr", truths[TRANSCRIPT], outputs[TRANSCRIPT])
    if REPLY in outputs and "heard" in outputs:
        # With no text to speak, a model would have no word to get wrong.
        add_errors("speech", outputs[REPLY] or truths.get(REPLY, ""), outputs["heard"])
    for part, reply in ((part, outputs[name]) for part, name in REPLIES.items() if name in outputs):
        if REPLY in truths:
            ratios |= {f"{part}_{kind}": ratio for kind, ratio in metrics.rouge(truths[REPLY], reply).items()}
        if ANSWER in truths:
            ratios[f"{part}_accuracy"] = int(holds_answer(reply, truths[ANSWER], metrics)), 1
    return ratios
