"""Reading whatever in a folder of calls may be a transcript, and choosing among those of one recording."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.catalog import PARSERS
from espnet_cot.corpora.formats.entries import Entry, Unusable, covered_share
from espnet_cot.corpora.formats.timed_table import JSON_SUFFIXES
from espnet_cot.corpora.problems import Problems

# A file of any other suffix that has a recording's name may be its transcript, and keeps the recogniser off it.
NEVER_TRANSCRIPTS = re.compile(
    r"\.(?:png|jpe?g|gif|svg|md5|sha\d*|log|bak|tmp|np[yz]|pt|ark|pkf?|sfk|asd|reapeaks|rttm|uem|ya?ml|ini|py|sh)",
    re.IGNORECASE,
)
ZOOM_CHAT = ("newChat.txt", "saved_chat.txt", "saved_new_chat.txt")  # they have times and names, but were typed


@dataclass(eq=False)
class Transcript:
    path: Path
    name: str  # of its recording
    entries: list[Entry] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)  # they count only if it is used
    error: UserError | None = None  # why it has no entries

    @property
    def labels(self) -> set[str]:
        """Of its speakers, or else of its channels."""
        speakers, channels = (
            set(filter(None, (getattr(e, key) for e in self.entries))) for key in ("speaker", "channel")
        )
        return speakers | channels if len(channels) > 1 else speakers

    @property
    def is_certain(self) -> bool:
        """That it is some call's transcript, even if no audio has its name. A README is not."""
        if self.entries or "transcri" in f"{self.path.parent.name}/{self.path.name}".lower():
            return True
        suffix = self.path.suffix.lower()
        return suffix in JSON_SUFFIXES or (suffix != ".txt" and not isinstance(self.error, Unusable))


def read_transcripts(path: Path) -> list[Transcript]:
    """One for each recording that the file covers, and none if it is no transcript."""
    suffix, problems = path.suffix.lower(), Problems()
    if NEVER_TRANSCRIPTS.fullmatch(suffix) or path.name.endswith(ZOOM_CHAT):
        return []
    name = Path(path.stem).stem if suffix == ".gz" else path.stem
    by_recording: dict[str, list[Entry]] = defaultdict(list)
    try:
        if suffix not in PARSERS or (suffix == ".gz" and ".json" not in path.name.lower()):
            raise Unusable(f"{path}: is in no format that docs/corpora.md lists; save it in one")
        for entry in PARSERS[suffix](path, problems):
            by_recording[entry.recording or name].append(entry)
        if not by_recording and (problems.dropped or suffix not in JSON_SUFFIXES):
            fault = next((each for each in problems.dropped if each["fault"]), None)
            raise UserError(f"{fault['where']}: {fault['detail']}") if fault else Unusable(f"{path}: holds no words")
    except UserError as error:
        return [Transcript(path, name, error=error)]
    return [
        Transcript(path, name, entries, Problems() if index else problems)
        for index, (name, entries) in enumerate(by_recording.items())
    ]


def choose(transcripts: list[Transcript], name: str, problems: Problems) -> list[Transcript]:
    """The best of the transcripts of the recording `name`, or the best of each side's."""

    def rank(each: Transcript) -> tuple[object, ...]:
        return -min(len(each.labels), 2), list(PARSERS).index(each.path.suffix.lower()), each.name != name

    chosen: list[Transcript] = []
    for transcript in sorted(transcripts, key=rank):
        rivals = [other for other in chosen if _are_rivals(transcript, other)]
        if not rivals:
            chosen.append(transcript)
            problems.extend(transcript.problems)
        elif rank(rivals[0]) == rank(transcript):
            detail = f"{name} has another transcript, {rivals[0].path}; keep one"
            problems.fault(transcript.path, "duplicate id", detail, len(transcript.entries))
        else:
            problems.skip(transcript.path, "another transcript is used")
    return chosen


def _are_rivals(transcript: Transcript, better: Transcript) -> bool:
    """Or else each is one side's."""
    is_another_format = transcript.name == better.name and transcript.path.suffix != better.path.suffix
    return len(better.labels) > 1 or is_another_format or covered_share(transcript.entries, better.entries) > 0.6
