"""CMU's AN4: a file per utterance, and lists of file ids and of transcripts."""

import re
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.ledger import END_OF_FILE, Audio, Ledger, Row
from espnet_cot.corpora.readers.discs import Discs
from espnet_cot.files.search import numbered_lines

LINE = re.compile(r"(?:<s>)?(.*?)(?:</s>)?\s*\((\w+-(\w+)-\w+)\)")  # words (utterance-speaker-microphone)


def read_an4(source: Path, ledger: Ledger) -> None:
    """A line names its own file, so the lists of file ids are not needed, and cannot be out of step."""
    discs = Discs(source)
    audio = discs.find(r"(\w+-\w+-\w+)\.(?:wav|sph|flac)", needed_as="an251-fash-b.wav")
    lists, unnamed = discs.find(r"an4_(train|test)\.transcription", needed_as="an4_train.transcription"), dict(audio)
    for set_name, path in lists.items():
        if not (lines := list(numbered_lines(path))):
            raise UserError(f"{path}: is empty, so the set {set_name} would be missing; copy it again")
        for where, line in lines:
            if not (match := LINE.fullmatch(line)):
                ledger.problems.fault(where, "unreadable row", "expected words, then an id like (an251-fash-b)")
            elif (name := match[2].lower()) not in audio:
                ledger.problems.fault(where, "missing audio", name)
            else:
                file, speaker = Audio.file(name, audio[name]), match[3].lower()
                unnamed.pop(name, None)
                ledger.add(name, [Row(where, file, 0, speaker, 0, END_OF_FILE, match[1], {"set": set_name}, name)])
    for path in unnamed.values():
        ledger.problems.skip(path, "no transcript")
