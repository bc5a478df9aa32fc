"""`espnet-cot evaluate`: with a scripted model and judge where the figures must be known, and then with real ones."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.api.speech import Speech
from espnet_cot.cli.main import main
from espnet_cot.data.clips import read_clip
from espnet_cot.evaluation.figures import holds_answer
from espnet_cot.files.records import read_lines
from espnet_cot.scoring.metrics import SpokenNormaliser, TextMetrics
from tests.invented import WORDS, babble, put
from tests.tiny_joint import RATE, tones

STORED = Path(__file__).parents[1] / "stored/v1"
METRICS = TextMetrics(None, SpokenNormaliser())
# By a recording's length in tenths of a second: the model's transcript and reply, and what the judge hears.
SCRIPT = {
    1: ("capital of France", "It is Paris.", "it is paris"),
    2: ("two and two", "That makes four.", "that makes for"),
    3: ("a big city", "New York, I think.", "new york i think"),
    4: ("capital of Italy", "Romeo knows.", "romeo knows"),
}
QUESTIONS = 'id,audio,answer\nq1,1.wav,Paris\nq2,2.wav,4\nq3,3.wav,"London, UK|new york"\nq4,4.wav,Rome\n'


class Scripted:
    """A model in a folder called `mute` replies nothing."""

    settings = SimpleNamespace(decode=SimpleNamespace(batch_size=2))

    def __init__(self):
        self.asked, self.heard, self.most = [], [], None

    def load(self, name, **_):
        self.is_mute = name == "mute"
        return self

    def require_dialogue(self, given):
        pass

    def listen(self, path, **_):
        return read_clip(path, RATE, 30)

    def transcribe_all(self, clips):
        return [SCRIPT[tenths(clip.samples)][0] for clip in clips]

    def respond_all(self, clips, voice, given):
        self.given = given
        for clip in clips:
            if len(self.asked) == self.most:
                raise KeyboardInterrupt
            self.asked.append(key := tenths(clip.samples))
            reply, samples = ("", clip.samples[:0]) if self.is_mute else (SCRIPT[key][1], clip.samples)
            yield SimpleNamespace(transcript=SCRIPT[key][0], reply=reply, audio=Speech(samples, RATE), truncated=False)

    def hear(self, clips):
        self.heard += clips
        return [SCRIPT[tenths(clip)][2] if len(clip) else "" for clip in clips]


def tenths(samples):
    return round(10 * len(samples) / RATE)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the rows by system and metric or, if it fails, the message."""
    monkeypatch.chdir(tmp_path)

    def run(table, *flags, models=("model",)):
        put(tmp_path / "set/test.csv", table)
        named = [f"--model={model}" for model in models]
        status = main(
            ["evaluate", "set/test.csv", "--out=out", "--set=score.judge=openai/whisper-tiny", *named, *flags]
        )
        if status:
            return capsys.readouterr().err
        return {(row["system"], row["metric"]): row for row in json.loads(Path("out/results.json").read_text())}

    return run


@pytest.fixture
def model(tmp_path, monkeypatch):
    for key in SCRIPT:
        put(tmp_path / f"set/{key}.wav", babble(key / 10, RATE), RATE)
    for name in ("model", "mute"):
        shutil.copytree(STORED / "model", tmp_path / name)
    put(tmp_path / "mute/other.txt", "which makes it another model")
    scripted = Scripted()
    monkeypatch.setattr("espnet_cot.load", scripted.load)
    monkeypatch.setattr("espnet_cot.scoring.measures.Measure.load", lambda *_: scripted.hear)
    return scripted


def figures(rows, system="model"):
    return {metric: (round(row["value"], 1), row["n"]) for (name, metric), row in rows.items() if name == system}


def records():
    return read_lines(Path("out/records.jsonl"))


@pytest.mark.parametrize(
    "table",
    [
        QUESTIONS,
        "\ufeff" + QUESTIONS.replace("\n", "\r\n") + ",,\r\n",
        "My questions;;\n\n" + QUESTIONS.replace(",", ";").replace("; UK", ", UK").replace("answer", " Answer "),
    ],
)
def test_answers_are_counted_as_written_and_as_heard(run, model, table):
    found = figures(run(table))
    assert (found["text_accuracy"], found["speech_accuracy"], found["speech_wer"]) == ((75, 4), (50, 4), (8.3, 4))
    assert not [metric for metric in found if metric.startswith("asr") or "rouge" in metric]
    second = records()[1]
    assert [second[key] for key in ("id", "transcript", "reply", "heard")] == ["q2", *SCRIPT[2]]
    assert second["text_right"] and not second["speech_right"] and Path(second["audio"]).is_file()


def test_a_missing_or_bad_file_is_a_counted_failure(run, model, capsys):
    put(Path("set/bad.wav"), "not audio")
    found = figures(run(f"{QUESTIONS}q5,gone.wav,Oslo\nq6,bad.wav,Bern\nq7,,Lima\nq8,.,Kyiv\n"))
    assert (found["text_accuracy"], found["speech_accuracy"], found["failed_share"]) == ((37.5, 8), (25, 8), (50, 8))
    assert ["error" in record for record in records()] == [False] * 4 + [True] * 4
    assert "test.csv:6: " in (log := capsys.readouterr().err) and "4 of 8 rows failed" in log
    assert figures(run("audio,transcript\n1.wav,capital of France\ngone.wav,hello\n"))["asr_wer"] == (25, 2)


def test_each_column_is_scored_on_the_rows_that_fill_it(run, model):
    found = figures(run("audio,transcript,reply,answer\n1.wav,capital of Spain,it is Paris,\n2.wav,,,five\n"))
    assert (found["asr_wer"], found["text_rouge1"], found["speech_rouge1"]) == ((33.3, 1), (100, 1), (100, 1))
    assert (found["text_accuracy"], found["speech_wer"][1]) == ((0, 1), 2)


def test_a_rerun_does_only_what_is_new(run, model):
    model.most = 3
    assert "interrupted" in run(QUESTIONS)
    model.most = None
    first = run(QUESTIONS)
    assert model.asked == [1, 2, 3, 4]
    assert run(QUESTIONS, "--nj=3", "--set=decode.batch_size=1") == first
    assert figures(run(QUESTIONS.replace("Rome", "Romeo")))["text_accuracy"] == (100, 4)
    assert len(model.asked) == len(model.heard) == 4
    Path(records()[0]["audio"]).unlink()
    put(Path("set/2.wav"), babble(0.2, RATE, seed=1), RATE)
    assert run(QUESTIONS) == first and model.asked[4:] == [1, 2]
    run(QUESTIONS, "--set=decode.seed=1")
    put(Path("model/model.safetensors"), "trained again")
    run(QUESTIONS)
    run(QUESTIONS, "--given=persona=a cook")
    assert len(model.asked) == 6 + 4 + 4 + 4 and model.given == {"persona": "a cook"}


def test_models_are_compared_by_paired_tests(run, model, capsys):
    rows = run("id,audio,answer\n" + "".join(f"q{n},1.wav,Paris\n" for n in range(12)), models=("model", "mute"))
    assert (figures(rows)["speech_accuracy"], figures(rows, "mute")["speech_accuracy"]) == ((100, 12), (0, 12))
    [test] = [row for row in json.loads(Path("out/comparisons.json").read_text()) if row["metric"] == "text_accuracy"]
    assert (test["system"], test["against"], test["value"]) == ("model", "mute", 100) and test["p"] < 0.01
    assert "model wins" in capsys.readouterr().out and "higher is better" in Path("out/RESULTS.md").read_text()
    assert [record["system"] for record in records()] == ["model"] * 12 + ["mute"] * 12


def test_transcribing_alone_makes_no_reply(run, model):
    found = figures(run("audio,transcript\n1.wav,capital of France\n", "--transcribe_only"))
    assert found == {"asr_wer": (0, 1), "asr_cer": (0, 1), "failed_share": (0, 1)} and not model.asked


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (f"{QUESTIONS}q1,2.wav,4\n", [], "test.csv:6: the id 'q1' is also at"),
        (f"{QUESTIONS}q5,2.wav,Paris, France\n", [], "test.csv:6: unreadable row"),
        (f"{QUESTIONS}q5,2.wav,?\n", [], "test.csv:6: the answer '?' has no word"),
        ("id,sound\nq1,1.wav\n", [], "no column audio"),
        ("audio\n", [], "no row"),
        ("audio\nclips/1.wav\n", [], "none of its audio files exists"),
        (QUESTIONS, ["--transcribe_only"], "no column transcript"),
        (QUESTIONS, ["--model=model"], "given twice"),
        (QUESTIONS, ["--set=score.utmos=x"], "utmos is for recipes"),
        (QUESTIONS, ["--out=set/1.wav"], "is a file"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_any_decoding(run, model, table, flags, message):
    assert message in run(table, *flags) and not model.asked


def test_neither_another_s_results_nor_another_run_s_folder_is_written_to(run, model):
    put(Path("out/results.json"), "a recipe's")
    assert "would be overwritten" in run(QUESTIONS) and Path("out/results.json").read_text() == "a recipe's"
    with FileLock("other/exp/.lock"):
        assert "another evaluation" in run(QUESTIONS, "--out=other")


def test_a_misspelt_setting_is_named_without_loading_torch(tmp_path):
    table = put(tmp_path / "test.csv", QUESTIONS)
    arguments = ["evaluate", "--model=base", str(table), f"--out={tmp_path}/out", "--set=decode.sample=1"]
    code = f"import sys; from espnet_cot.cli.main import main; main({arguments}); print('torch' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "did you mean samples?" in result.stderr and result.stdout == "False\n"


@pytest.mark.parametrize(
    ("reply", "answer", "is_right"),
    [
        ("There are twenty-five.", "25", True),
        ("It was PARIS!", " london | Paris ", True),
        ("It is 7. Seven days make a week.", "7", True),
        ("It is St. Louis.", "St. Louis", True),
        ("A comparison.", "Paris", False),
        ("There are 125.", "25", False),
        ("", "Paris|", False),
    ],
)
def test_an_answer_is_held_as_whole_normalised_words(reply, answer, is_right):
    assert holds_answer(reply, answer, METRICS) == is_right


@given(st.lists(st.sampled_from(WORDS), max_size=6), st.lists(st.sampled_from(WORDS), min_size=1, max_size=3))
def test_plain_words_are_counted_as_sets_count_them(reply, answers):
    assert holds_answer(" ".join(reply).title() + ".", "|".join(answers), METRICS) == bool({*reply} & {*answers})


def test_a_joint_model_transcribes_in_shards(run):
    for text in ("d a b", "c a"):
        put(Path(f"set/{text}.wav"), tones(text), RATE)
    table, flags = "audio,transcript\nd a b.wav,d a b\nc a.wav,c d\n", ("--nj=2", "--set=detect_speech=false")
    name = str(STORED / "joint_model")
    assert figures(run(table, *flags, models=[name]), name)["asr_wer"] == (20, 2)
    assert [record["transcript"] for record in records()] == ["d a b", "c a"]
    assert len(list(Path("out/exp/log").glob("*/[12].log"))) == 2


def test_the_base_and_a_model_folder_are_scored_side_by_side(run, talker, tiny_parts):
    put(Path("set/1.wav"), babble(1, RATE), RATE)
    put(Path("set/silent.wav"), 0 * babble(1, RATE), RATE)
    parts = {"chat": tiny_parts[0], "talker": tiny_parts[1], "recogniser": "openai/whisper-tiny", "recogniser_beams": 1}
    flags = [f"--set=model.base.{part}={name}" for part, name in parts.items()]
    flags += ["--set=decode.max_text_pieces=3", "--set=decode.max_speech_seconds=0.5"]
    rows = run("audio,transcript,answer\n1.wav,red,blue\nsilent.wav,red,blue\n", *flags, models=["base", talker])
    for name in ("base", str(talker)):
        assert figures(rows, name).keys() >= {"asr_wer", "speech_wer", "text_accuracy", "speech_accuracy"}
        assert figures(rows, name)["failed_share"] == (50, 2)
    assert [isinstance(record["heard"], str) for record in records()] == [True, False] * 2
