import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from espnet_cot.cli.main import main
from espnet_cot.data.manifests import read_utterances


@dataclass
class Prepared:
    folder: Path
    status: int
    log: str

    @property
    def utterances(self):
        assert self.status == 0, self.log
        return sorted(read_utterances(self.folder), key=lambda each: (each.conversation, each.start))

    @property
    def rows(self):
        return [(u.conversation, u.channel, u.speaker, u.start, u.end, u.text) for u in self.utterances]

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())


@pytest.fixture
def prepare(tmp_path_factory, capsys):
    """`espnet-cot prepare`, with `corpus` settings as keywords."""

    def prepare(kind, source, folder=None, **settings):
        folder = folder or tmp_path_factory.mktemp("prepared")
        flags = [f"--set=corpus.{key}={json.dumps(value)}" for key, value in settings.items()]
        status = main(["prepare", "--corpus", kind, str(source), str(folder), *flags])
        return Prepared(folder, status, capsys.readouterr().err)

    return prepare
