"""A clip and a text file for each turn, as DailyTalk has them: the names give the order and the speaker."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from espnet_cot.corpora.ledger import END_OF_FILE, Audio, Ledger, Row
from espnet_cot.files.search import read_text

CALL, TURN, SPEAKER = r"(?P<call>.+?)", r"(?:turn|utt)?[_-]?(?P<turn>\d+)", r"(?P<speaker>[^\W\d_]+\d?)"
NAMES = [
    re.compile(name, re.IGNORECASE)
    for name in (
        rf"{TURN}_(?P<speaker>\d)_(?P<call>d\d+)",  # DailyTalk: 0_1_d7
        rf"(?:{CALL}[_-])??{TURN}[_-]{SPEAKER}",  # call7_03_agent, or call7/03_agent
        rf"(?:{CALL}[_-])??{SPEAKER}[_-]{TURN}",  # call7_agent_03
    )
]


def turn_rows(texts: Mapping[Audio, Path], root: Path, ledger: Ledger) -> dict[str, list[Row]]:
    """By conversation, of those clips whose names number the turns of two or more speakers."""
    calls: dict[str, list[tuple[int, str, Audio]]] = defaultdict(list)
    for audio in texts:
        path = Path(audio.source.source)
        if name := next(filter(None, (pattern.fullmatch(path.stem) for pattern in NAMES)), None):
            call = path.parent.relative_to(root.absolute()) / (name["call"] or "")
            calls[call.as_posix() if call.parts else path.parent.name].append(
                (int(name["turn"]), name["speaker"], audio)
            )
    rows: dict[str, list[Row]] = defaultdict(list)
    for call_name, turns in calls.items():
        if len({turn for turn, _, _ in turns}) == len(turns) and len({speaker for _, speaker, _ in turns}) > 1:
            for _, speaker, audio in sorted(turns):
                with ledger.problems.reading(texts[audio]):
                    said = f"{call_name}-{speaker}", 0.0, END_OF_FILE, read_text(texts[audio]), {"role": speaker}
                    rows[call_name].append(Row(str(texts[audio]), audio, None, *said))
    return rows
