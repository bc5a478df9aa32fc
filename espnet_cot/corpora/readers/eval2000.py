"""Eval2000, or Hub5'00 (LDC2002S09 and LDC2002T43): 20 Switchboard calls and 20 from CallHome."""

from collections import defaultdict
from pathlib import Path

from espnet_cot.corpora.formats.stm import parse_stm
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.readers.discs import Discs

CHANNELS = {"a": 0, "1": 0, "b": 1, "2": 1}
SUBSETS = {"sw": "swbd", "en": "callhome"}


def read_eval2000(source: Path, ledger: Ledger) -> None:
    discs, calls = Discs(source), defaultdict(list)
    audio = discs.find(r"((?:sw|en)_\d{4})\.sph", needed_as="sw_4390.sph")
    [reference] = discs.find(r"hub5e00\.english\.000405\.stm", needed_as="hub5e00.english.000405.stm").values()
    for entry in parse_stm(reference, ledger.problems):
        call, channel = str(entry.recording).lower(), CHANNELS.get(str(entry.channel).lower())
        if channel is None or call[:2] not in SUBSETS:
            ledger.problems.fault(entry.where, "unreadable row", "expected a call like sw_4390, and channel A or B")
            continue
        recording = Audio.file(call, audio.get(call, source / f"{call}.sph"))
        custom = {"role": "AB"[channel], "subset": SUBSETS[call[:2]]}
        # In lower case, as the corpora that are trained on.
        calls[call].append(
            Row(entry.where, recording, channel, str(entry.speaker), entry.start, entry.end, entry.text.lower(), custom)
        )
    ledger.add_all(calls)
