"""What the commands and the API tell of input with no speech, of cut texts and of unfinished speech."""

import json

import pytest

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.decoding.decoder import Decoder
from tests.invented import NOISES, babble, noise, put
from tests.test_stored_formats import STORED

QUESTION, HUM = (babble(1), 8000), (noise("hum50"), 16_000)
LOOP = "green window garden " * 4


@pytest.fixture
def run(talker, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "speech.wav", *QUESTION)

    def run(verb, *arguments):
        status, printed = main([verb, f"--model={talker}", *arguments]), capsys.readouterr()
        return status, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return run


@pytest.fixture
def looping(monkeypatch):
    monkeypatch.setattr(Decoder, "_write", lambda _self, _context, _states, names, *_: [(LOOP, False)] * len(names))


def test_each_noise_gets_its_row_with_no_words_and_stops_no_other_input(run, tmp_path):
    inputs = [*(put(tmp_path / f"{kind}.wav", noise(kind), 16_000).name for kind in NOISES), "speech.wav"]
    status, rows, _ = run("transcribe", *inputs)
    assert status == 0 and [bool(row["transcript"]) for row in rows] == [False] * len(NOISES) + [True]
    for flags in ([], ["--conversation"]):
        status, rows, _ = run("respond", *inputs, "--out=.", "--set=decode.batch_size=3", *flags)
        assert status == 1 and [row["input"] for row in rows] == inputs and rows[-1]["reply"]
        assert all(row.keys() == {"input", "error"} and "only noise" in row["error"] for row in rows[:-1])
    assert run("transcribe", inputs[0], "--set=detect_speech=false")[1][0]["transcript"]


def test_noise_is_no_turn_and_no_voice(talker):
    model, joint = espnet_cot.load(talker), espnet_cot.load(STORED / "joint_model")
    for call in (model.conversation().stream, model.conversation, lambda hum: joint.speak("a", hum)):
        with pytest.raises(UserError, match="only noise"):
            call(HUM)
    assert joint.transcribe_all([(noise(kind), 16_000) for kind in NOISES]) == [""] * len(NOISES)


@pytest.mark.parametrize("flags", [[], ["--conversation"]])
def test_a_cut_text_is_shown_and_speech_too_short_for_its_text_is_flagged(run, looping, flags):
    _, [row], _ = run("respond", "speech.wav", "--out=.", "--set=decode.max_speech_seconds=0.1", *flags)
    assert (row["reply"], row["uncut"]) == ("green window garden", {"transcript": LOOP, "reply": LOOP})
    assert row["unfinished"]
    _, [row], _ = run("respond", "speech.wav", "--out=.", "--set=decode.cleanup.enabled=false", *flags)
    assert (row["reply"], row["uncut"]) == (LOOP, {})


def test_transcribe_shows_a_cut(run, looping):
    assert run("transcribe", "speech.wav")[1][0]["uncut"] == {"transcript": LOOP}


def test_speak_warns_only_of_speech_that_is_too_short(run):
    for text, warns in ((LOOP, True), ("red", False)):
        status, _, log = run("speak", f"--text={text}", "--out=a.wav", "--force", "--set=decode.max_speech_seconds=0.4")
        assert status == 0 and ("stops before its text does" in log) == warns


def test_a_joint_model_flags_speech_that_is_too_short(monkeypatch):
    monkeypatch.setattr(
        "espnet_cot.models.joint.vocoder.Vocoder.decode", lambda _, mels: [babble(0.5, 16_000)] * len(mels)
    )
    speeches = espnet_cot.load(STORED / "joint_model").speak_all(["a b", "abcd " * 9])
    assert [each.unfinished for each in speeches] == [False, True]
