"""The parsers of a call's transcript, by suffix. Where a call has several, the earliest here is the most exact."""

from collections.abc import Callable
from pathlib import Path

from espnet_cot.corpora.formats.entries import Entry
from espnet_cot.corpora.formats.stm import parse_stm
from espnet_cot.corpora.formats.subtitles import parse_subtitles
from espnet_cot.corpora.formats.textgrid import parse_textgrid
from espnet_cot.corpora.formats.timed_json import parse_json
from espnet_cot.corpora.formats.timed_table import JSON_SUFFIXES, parse_timed_table
from espnet_cot.corpora.formats.timed_text import parse_text
from espnet_cot.corpora.problems import Problems

PARSERS: dict[str, Callable[[Path, Problems], list[Entry]]] = {
    ".textgrid": parse_textgrid,
    ".stm": parse_stm,
    **dict.fromkeys(JSON_SUFFIXES, parse_json),
    ".csv": parse_timed_table,
    ".tsv": parse_timed_table,
    ".vtt": parse_subtitles,
    ".srt": parse_subtitles,
    ".txt": parse_text,
    ".lab": parse_text,
}
