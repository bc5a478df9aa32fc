"""From typed dialogues, in a file or a folder of them, to a spoken corpus."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.dialogues.formats import SUFFIXES, Dialogue, parse_dialogues
from espnet_cot.corpora.dialogues.scripts import AGENT, Script, dealt_to_sets, scripts_of
from espnet_cot.corpora.dialogues.studio import CHANNELS, Studio, Take
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.problems import REPORT, Problems
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.manifests import RECORDINGS, SUPERVISIONS, UNSPOKEN, write_manifest
from espnet_cot.data.settings import SplitSettings
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.search import files_below

WRITTEN = (RECORDINGS, SUPERVISIONS, UNSPOKEN, REPORT)  # by an earlier run, if OUT lies within SOURCE


class SpokenDialogues(Ledger):
    def __init__(self, source: Path, settings: CorpusSettings, split: SplitSettings, audio: Path, prefix: str) -> None:
        """Reads them all and finds their faults, and only then speaks them, into the folder `audio`."""
        super().__init__(settings, prefix)
        scripts = scripts_of(_dialogues(source, self.problems), settings.dialogues, self.problems)
        if not scripts and not any(entry["fault"] for entry in self.problems.dropped):
            reasons = ", ".join(self.problems.report()["dropped_by_reason"]) or "it is empty"
            raise UserError(f"{source}: holds no dialogue in which an agent replies to a user ({reasons})")
        self.problems.check(source, len(scripts), settings.max_dropped_share)
        if settings.whole_set:
            scripts = [replace(script, set=settings.whole_set) for script in scripts]
        else:
            scripts = dealt_to_sets(scripts, split, prefix)
        spoken, self._unspoken = self._within_limits(scripts)
        for take in Studio(settings.dialogues, audio).record(spoken):
            self.add(take.script.name, _rows(take))

    def write(self, folder: Path) -> None:
        super().write(folder)
        for_training = (script for script in self._unspoken if script.set == "train")
        records = (
            {"id": self.prefix + s.name, "turns": [[each.role, each.text] for each in s.lines]} for s in for_training
        )
        write_manifest(folder / UNSPOKEN, records)

    def _within_limits(self, scripts: list[Script]) -> tuple[list[Script], list[Script]]:
        """Those to speak, and the rest. A higher limit only adds to them."""
        left_out = []
        for set_name, most in self.settings.dialogues.most.items():
            in_set = sorted((each for each in scripts if each.set == set_name), key=lambda each: seed_from(each.name))
            left_out += in_set[most:]
        for script in left_out:
            self.problems.skip(script.where, "past corpus.dialogues.most", len(script.lines))
        names = {script.name for script in left_out}
        return [script for script in scripts if script.name not in names], left_out


def _dialogues(source: Path, problems: Problems) -> Iterator[Dialogue]:
    files = [path for path in files_below(source) if path.name.lower().endswith(SUFFIXES) and path.name not in WRITTEN]
    if not files:
        raise UserError(f"{source}: typed dialogues are read from files that end in .jsonl, .json, .csv or .tsv")
    for path in files:
        with problems.reading(path):
            yield from parse_dialogues(path, problems)


def _rows(take: Take) -> Iterator[Row]:
    script, audio = take.script, Audio.file(take.script.name, take.path)
    for number, line, (start, end) in zip(itertools.count(1), script.lines, take.spans):
        custom: dict[str, object] = {"role": line.role, "set": script.set, "synthetic": True}
        if line.role != AGENT:
            custom["conditions"] = take.caller.conditions
        if line.needed_word:
            custom["needed_word"] = line.needed_word
        speaker = AGENT if line.role == AGENT else take.caller.name
        yield Row(
            script.where, audio, CHANNELS[line.role], speaker, start, end, line.text, custom, f"{script.name}-{number}"
        )
