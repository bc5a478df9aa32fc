"""The table: a recording on each row, with whatever is known of it."""

import logging
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.delimited import parse_table
from espnet_cot.corpora.problems import Problems, describe
from espnet_cot.files.search import typed_path
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT

log = logging.getLogger(__name__)

ANSWER = "answer"
TRUTHS = (TRANSCRIPT, REPLY, ANSWER)


@dataclass(frozen=True)
class Row:
    where: str  # file:line
    id: str
    audio: Path | None
    truths: dict[str, str]  # by column; an empty cell is left out
    conversation: str  # rows are resampled by it


def read_rows(path: Path) -> list[Row]:
    """A row that cannot be read stops the run, for leaving it out would change every figure."""
    if not path.is_file():
        raise UserError(f"{path}: no such file; name a CSV or TSV file with the column audio")
    problems, rows, places = Problems(), list[Row](), dict[str, str]()
    for where, cells in parse_table(path, ["audio"], ["id", "conversation", *TRUTHS], problems):
        truths = {column: cells[column] for column in TRUTHS if cells.get(column)}
        if not cells["audio"] and not truths:
            log.warning("Warning: %s has no audio and nothing to score against, and is taken for a note", where)
            continue
        if (name := cells.get("id")) and places.setdefault(name, where) != where:
            raise UserError(f"{where}: the id {name!r} is also at {places[name]}; give each row its own")
        audio = typed_path(cells["audio"], [path.parent]) if cells["audio"] else None
        name = name or cells["audio"] or where
        rows.append(Row(where, name, audio, truths, cells.get("conversation") or f"row {name}"))
    if problems.dropped:
        raise UserError(describe(problems.dropped[0]))
    if not rows:
        raise UserError(f"{path}: has no row below its header")
    _say_what_is_scored(path, rows)
    return rows


def _say_what_is_scored(path: Path, rows: list[Row]) -> None:
    columns = [column for column in TRUTHS if any(column in row.truths for row in rows)]
    if not columns:
        log.warning("Warning: %s fills none of the columns %s, so only speech is scored", path, ", ".join(TRUTHS))
    for column in columns:
        if blank := [row.where for row in rows if column not in row.truths]:
            message = "Warning: %d of %d rows, the first at %s, have no %s, and are left out of its metrics"
            log.warning(message, len(blank), len(rows), blank[0], column)
