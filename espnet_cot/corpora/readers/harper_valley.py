"""Harper Valley: bank calls with a file per side, each file on a clock of its own."""

from collections import defaultdict
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.data.sources import AudioError
from espnet_cot.files.records import read_json
from espnet_cot.files.search import files_below

TRANSCRIPTS = "transcript", ".json"


def read_harper_valley(source: Path, ledger: Ledger) -> None:
    transcripts = [path for path in files_below(source) if (path.parent.name, path.suffix.lower()) == TRANSCRIPTS]
    if not transcripts:
        raise UserError(f"{source}: holds no transcript/SID.json, at any depth")
    for path in transcripts:
        with ledger.problems.reading(path):
            try:
                sides = _sides(path)
            except (KeyError, TypeError, ValueError, OverflowError) as error:
                raise UserError(f"{path}: not in the corpus's own form, or its metadata is not ({error!r})") from None
            for rows in sides.values():
                _check_clock(rows, ledger)
            ledger.add(path.stem, (row for rows in sides.values() for row in rows))


def _sides(path: Path) -> dict[str, list[Row]]:
    """`start_ms` finds the speech in the side's own file, and `offset_ms` is the clock that the sides share."""
    call, data, sides = path.stem, path.parents[1], defaultdict(list)
    metadata = read_json(file) if (file := data / "metadata" / f"{call}.json").is_file() else None
    for number, item in enumerate(read_json(path), 1):
        role, text = item["speaker_role"], item["human_transcript"] or ""
        start, length, offset = (int(float(item[key])) for key in ("start_ms", "duration_ms", "offset_ms"))
        audio = Audio.file(f"{call}-{role}", data / "audio" / role / f"{call}.wav")
        speaker = str(metadata[role]["speaker_id"]) if metadata else audio.name
        times, custom = (start / 1000, (start + length) / 1000), {"role": role, "clock_shift": (offset - start) / 1000}
        sides[role].append(Row(f"{path}: entry {number}", audio, 0, speaker, *times, text, custom))
    return sides


def _check_clock(rows: list[Row], ledger: Ledger) -> None:
    """The corpus's README says that `offset_ms` finds the speech. Follow it where the audio clearly agrees."""
    shifted = [(row.start + row.custom["clock_shift"], row.end + row.custom["clock_shift"]) for row in rows]
    try:
        levels = ledger.meter(rows[0].audio).levels([[(row.start, row.end) for row in rows], shifted])
    except AudioError:
        return  # the ledger reports it with the rows
    by_start, by_offset = levels[:, 0]
    if by_offset > 3 * by_start:
        ledger.problems.warn(rows[0].audio.name, "other clock", "the speech is at offset_ms, so that is used")
        for row, (start, end) in zip(rows, shifted, strict=True):
            row.start, row.end, row.custom = start, end, {**row.custom, "clock_shift": 0.0}
