"""Nothing that was trained on is scored as test."""

import json
import shutil

import pytest
import soundfile

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.data.marks import TRAINED_ON, Marks
from tests.invented import babble, put
from tests.tiny_recipe import configure, run_stages

RESPLIT = "--set=split.test_calls=[call0]"


def calls_in(recipe, set_name):
    return {each.turn.conversation for each in read_exchanges(recipe / "data" / set_name)}


def test_a_new_split_cannot_be_scored_with_the_old_model(recipe, capsys):
    assert run_stages(recipe, RESPLIT, first=3, last=5) == 0
    assert run_stages(recipe, RESPLIT, first=9, last=11) == 1
    assert "out of date" in capsys.readouterr().err and not (recipe / "exp/results.json").exists()


@pytest.mark.parametrize("folder", ["model", "pack"])
def test_nor_with_one_that_started_from_it(recipe, finished_run, capsys, folder):
    start = finished_run[0] / "exp/cot" / folder
    assert run_stages(recipe, RESPLIT, f"--set=model.init={start}", "--set=train.max_steps=1", first=3, last=9) == 1
    assert "was trained on the speech of call0, which is now in test" in capsys.readouterr().err
    assert bool(len(Marks.read(start / TRAINED_ON).words)) == (folder == "model")


@pytest.mark.parametrize("change", ["nothing", "format", "transcript"])
def test_a_copy_of_a_test_call_is_not_trained_on(recipe, finished_run, tmp_path, change):
    configure(recipe, calls := shutil.copytree(finished_run[0].parent / "calls", tmp_path / "calls"))
    text = (calls / "text/call3.json").read_text()
    put(calls / "text/another.json", text.replace('"word": "', '"word": "x') if change == "transcript" else text)
    if change == "format":
        soundfile.write(calls / "audio/another.flac", *soundfile.read(calls / "audio/call3.wav"))
    else:
        shutil.copyfile(calls / "audio/call3.wav", calls / "audio/another.wav")
    assert run_stages(recipe, last=3) == 0
    assert calls_in(recipe, "train") == {"call0", "call1"} and calls_in(recipe, "test") == {"call3"}
    assert "a copy is in test" in (recipe / "data/report/REPORT.md").read_text()


def write_table(path, audio, name_of):
    rows = ["audio,speaker,start,end,text"]
    for number in range(12):
        put(audio / f"call{number}.wav", babble(3, seed=number))
        for turn, speaker in enumerate((f"caller{number}", "agent")):
            rows.append(f"{name_of(audio / f'call{number}.wav')},{speaker},{turn},{turn + 1},a b c d {number} {turn}")
    return put(path, "\n".join(rows))


def test_the_split_does_not_depend_on_where_a_table_lies_and_shared_speakers_are_counted(recipe, tmp_path):
    audio, splits = tmp_path / "corpus/audio", []
    for table, name_of in {
        audio / "calls.csv": lambda path: path.name,
        tmp_path / "corpus/calls.csv": lambda path: f"audio/{path.name}",
        tmp_path / "far/away/calls.csv": str,
    }.items():
        corpus = f"corpus: {{kind: table, source: '{write_table(table, audio, name_of)}'}}"
        put(recipe / "conf/corpus.yaml", f"{corpus}\nsplit: {{dev_share: 0.3, test_share: 0.3}}")
        assert run_stages(recipe, last=3) == 0
        splits.append([{call.rpartition("/")[2] for call in calls_in(recipe, name)} for name in ("dev", "test")])
    assert splits[0] == splits[1] == splits[2]
    assert json.loads((recipe / "data/report/report.json").read_text())["sets"]["test"]["speakers also in train"] == 1


def test_the_results_count_the_speakers_that_train_has_too(finished_run):
    assert "test: 0 of its 2 speakers are also in train" in (finished_run[0] / "exp/RESULTS.md").read_text()
