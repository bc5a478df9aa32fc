import json
import shutil

import numpy as np
import pytest
import soundfile
from safetensors.numpy import load_file

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.data.clips import load_clip
from espnet_cot.models.speechlm.decoding.decoder import Decoder
from tests.invented import babble


@pytest.fixture(scope="module")
def model(finished_run):
    return finished_run[0] / "exp/cot/model"


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    soundfile.write("a.wav", babble(1, seed=1), 8000)
    soundfile.write("other/a.flac", np.stack([babble(1, 44100, seed=2)] * 2, axis=1), 44100)
    soundfile.write("silent.wav", np.zeros(8000), 8000)

    def run(verb, *arguments, model=model):
        status = main([verb, "--model", str(model), *arguments])
        printed = capsys.readouterr()
        return status, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return run


def test_respond_answers_in_order_and_a_bad_input_does_not_stop_the_others(run, tmp_path):
    (tmp_path / "empty.wav").touch()
    soundfile.write("long.wav", babble(40), 8000)
    inputs = ["missing.wav", "a.wav", "empty.wav", "silent.wav", "other/a.flac", "long.wav"]
    status, answers, errors = run("respond", *inputs, "--out", ".")
    assert status == 1
    assert [answer["input"] for answer in answers] == inputs
    assert [answer.get("audio") for answer in answers] == [None, "a.reply.wav", None, None, "a.reply2.wav", None]
    assert {"transcript", "reply"} <= answers[1].keys() and soundfile.info("a.reply.wav").samplerate == 24_000
    for line, cause in zip(errors.splitlines(), ["no such file", "empty", "silent", "longer than 30 s"], strict=True):
        assert cause in line


def test_the_command_and_the_api_agree_whatever_the_batch(run, model):
    _, answers, _ = run("respond", "other/a.flac", "a.wav", "--out", "replies")
    dialogue = espnet_cot.load(model)
    response = dialogue.respond(soundfile.read("a.wav"))
    assert (response.transcript, response.reply) == (answers[1]["transcript"], answers[1]["reply"])
    assert response.audio.samples.clip(-1, 1) == pytest.approx(soundfile.read(answers[1]["audio"])[0], abs=1e-4)
    assert dialogue.transcribe("a.wav") == response.transcript


def test_transcribe_hears_silence_as_nothing(run):
    status, answers, _ = run("transcribe", "silent.wav", "a.wav")
    assert (status, answers[0]) == (0, {"input": "silent.wav", "transcript": ""})
    assert answers[1]["transcript"]


def test_the_start_of_the_voice_prompt_replaces_the_default_voice(run, model, mimi, monkeypatch):
    voices, decode = [], Decoder.decode

    def watched(decoder, chain, examples):
        voices.extend(fields["voice"].tolist() for fields in examples.values())
        return decode(decoder, chain, examples)

    monkeypatch.setattr(Decoder, "decode", watched)
    for voice in ([], ["--voice", "a.wav", "--force"]):
        assert run("speak", "--text", "red train", "--out", "out.wav", *voice)[0] == 0
    [prompt] = mimi.encode([load_clip("a.wav", 24_000, 30).samples])
    assert voices == [load_file(model / "voice.safetensors")["units"].tolist(), prompt[:4, :3].tolist()]
    assert soundfile.info("out.wav").frames > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["speak", "--text", " ", "--out", "x.wav"], "the text is empty"),
        (["speak", "--text", "red ☃", "--out", "x.wav"], "never saw in training: ☃"),
        (["speak", "--text", "red " * 99, "--out", "x.wav"], "longer than one turn"),
        (["speak", "--text", "red", "--out", "a.wav", "--voice", "a.wav"], "would be overwritten"),
        (["speak", "--text", "red", "--out", "a.wav"], "replace it with --force"),
        (["respond", "a.wav", "--out", "a.wav"], "is a file"),
        (["respond", "a.wav", "--out", ".", "--voice", "silent.wav"], "silent.wav: silent"),
        (["respond", "a.wav", "--out", ".", "--set", "decode.sample=1"], "did you mean samples?"),
        (["transcribe", "a.wav", "--model", "other"], "not a model folder"),
        (["transcribe", "a.wav", "--model", "exp/cot/model"], "not a model folder"),
    ],
)
def test_a_bad_request_gets_one_line(run, arguments, message):
    status, answers, error = run(*arguments)
    assert (status, answers, error.count("\n")) == (1, [], 1)
    assert message in error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda description: description["speech_tokenizer"].update(codebooks="0" * 16), "wrong speech tokenizer"),
        (lambda description: description.update(format=99), "upgrade espnet-cot"),
        (lambda description: description["head"].update(width=8), "another model's"),
    ],
)
def test_a_model_folder_that_does_not_fit_is_refused(run, model, tmp_path, change, message):
    path = shutil.copytree(model, tmp_path / "model") / "model.json"
    description = json.loads(path.read_text())
    change(description)
    path.write_text(json.dumps(description))
    status, _, error = run("transcribe", "a.wav", model=path.parent)
    assert (status, error.count("\n")) == (1, 1)
    assert message in error


def test_a_pack_without_a_voice_asks_for_one(run, model):
    pack = model.with_name("pack")
    assert "--voice" in run("respond", "a.wav", "--out", ".", model=pack)[2]
    assert run("respond", "a.wav", "--out", ".", "--voice", "a.wav", model=pack)[0] == 0
