"""One call, as 28 tools and habits save it. See docs/development.md."""

import json
import shutil
from pathlib import Path

import pytest

from espnet_cot.corpora.labelling import Labeller
from espnet_cot.data.recordings import read_recordings
from espnet_cot.data.settings import TurnSettings
from espnet_cot.data.turns import build_exchanges

REFUSALS = {
    "identical-channels-untranscribed": ("call.wav", "two channels", "the same", "cannot be told apart"),
    "whisper-no-speakers-mono": ("call.json", "names no speakers", "call.wav has one channel", "cannot be told apart"),
}


def check(case, folder, prepare, monkeypatch):
    expected = json.loads((case / "expected.json").read_text())
    if (case / "input").is_dir():
        shutil.copytree(case / "input", folder / "input")
    for name, audio in expected["audio"].items():
        (folder / "input" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(case.parents[1] / "audio" / audio, folder / "input" / name)
    wanted = expected.get("utterances", [])
    # The recogniser has its own test. Here it may be asked for the sides that have no text, and for no other.
    heard = [
        {key: each[key] for key in ("channel", "start", "end", "text")} for each in wanted if "model_labelled" in each
    ]
    monkeypatch.setattr(Labeller, "_transcribe", lambda _, audio, channels: heard if channels == [1] else 1 / 0)
    prepared = prepare(expected["kind"], folder / expected["source"], transcriber="openai/whisper-tiny")
    if "refusal" in expected:
        assert prepared.status == 1 and all(part in prepared.log for part in REFUSALS[case.name])
        return
    found = sorted(prepared.utterances, key=lambda each: each.start + each.clock_shift)
    files = {name: Path(each.source.source) for name, each in read_recordings(prepared.folder).items()}
    assert [each.text for each in found] == [each["text"] for each in wanted]
    for each, want in zip(found, wanted, strict=True):
        assert (each.start, each.end) == pytest.approx(
            (want["start"], want["end"]), abs=expected.get("tolerance", 0.011)
        )
        assert (each.speaker == found[0].speaker, each.channel) == (want["speaker"] == "first", want.get("channel", 0))
        assert "file" not in want or files[each.recording] == folder / "input" / want["file"]
        assert ("model_labelled" in each.custom) == ("model_labelled" in want)
    assert (prepared.report["kept"]["conversations"], prepared.report["warnings"]) == (1, [])
    assert len(build_exchanges(found, TurnSettings()).exchanges) == 3


def test_every_case_gives_what_it_expects(real_data, prepare, tmp_path, monkeypatch, subtests):
    cases = sorted((real_data / "user_files/cases").iterdir())
    assert len(cases) == 28
    for case in cases:
        with subtests.test(case.name):
            check(case, tmp_path / case.name, prepare, monkeypatch)
