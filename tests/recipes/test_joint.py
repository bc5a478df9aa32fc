"""The joint template from end to end, on tones that stand for letters."""

import json
import shutil

import jiwer
import numpy as np
import pytest
import soundfile

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import read_utterances
from espnet_cot.files.records import read_lines
from espnet_cot.pipeline.shards import read_records
from espnet_cot.scoring.selectors import load_selector
from tests.invented import put
from tests.tiny_joint import RATE, tones, write_an4
from tests.tiny_joint import run_joint_stages as run
from tests.tiny_recipe import redone_by, results, run_sh, run_stages, stamp_times

TRAIN = """
mel: {bins: 20}
model: {layers: 1, text_layers: 1, width: 32, heads: 2, kernel: 7, channels: 4, expansion: 2}
train:
  {max_steps: 250, batch_rows: 200, learning_rate: 6e-3, warmup_steps: 10, precision: float32, augment: {bands: 0}}
groups: {ablations: {train: {max_steps: 2}}}
"""
DECODE = """
decode: {unmasked: [0.5]}
vocoder: {iterations: 4}
score: {judge: openai/whisper-tiny, dev_judge: openai/whisper-tiny, dev_utterances: 2, speaker: null, resamples: 10}
"""
ANY_SOUND = "detect_speech=false"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("joint")
    folder = root / "my recipe"
    assert main(["init", "an4/joint1", str(folder)]) == 0
    corpus = f"corpus: {{kind: an4, source: {write_an4(root / 'an4')}}}"
    for name, text in {"corpus": corpus, "train": TRAIN, "decode": DECODE}.items():
        put(folder / f"conf/{name}.yaml", text)
    result = run_sh(folder)
    assert result.returncode == 0, result.stderr
    assert "transcribe --model" in result.stdout
    return folder


@pytest.fixture
def joint(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "joint")


@pytest.fixture(scope="module")
def model(finished):
    return espnet_cot.load(finished / "exp/joint/model", settings=[ANY_SOUND])


def test_one_model_transcribes_an_unseen_speaker_and_hears_its_own_speech(finished, model):
    assert results(finished)["joint", "asr_wer"]["value"] == 0
    speakers = [
        {each.speaker for each in read_utterances(finished / "data" / name)} for name in ("train", "dev", "test")
    ]
    assert sum(map(len, speakers)) == len(set().union(*speakers)) == 10
    texts = [f"{first} {second}" for first in "abcd" for second in "abcd"]
    spoken = model.speak_all([text.title() + "." for text in texts], voice=(tones("a b"), RATE))
    heard = model.transcribe_all([(each.samples, each.sample_rate) for each in spoken])
    assert jiwer.wer(texts, heard) < 0.55  # speech that ignored its text would have 0.75 or more


def test_the_passes_are_chosen_on_dev_and_the_model_keeps_them(finished, model):
    choice = json.loads((finished / "exp/joint/passes/choice/passes.json").read_text())
    assert (len(choice["stt"]), len(choice["tts"])) == (4, 2)
    assert choice["chosen"] == {task: 1 + int(np.argmin(choice[task])) for task in ("stt", "tts")}
    assert (model.settings.decode.stt_passes, model.settings.decode.tts_passes) == tuple(choice["chosen"].values())
    dev = {each.id for each in read_utterances(finished / "data/dev")}
    assert {record["id"] for record in read_records(finished / "exp/joint/passes/trials")} < dev


def test_only_the_private_page_holds_the_corpus(finished):
    shared, private = (
        (finished / "exp/report" / name).read_text() for name in ("index.html", "PRIVATE_listening.html")
    )
    marks = ["Spectrograms", "data-audio", *(each.id for each in read_utterances(finished / "data/test"))]
    assert all(mark in private and mark not in shared for mark in marks)
    assert "Passes" in shared and "speech_unfinished_share" in shared


def test_a_rerun_redoes_nothing_and_shards_change_nothing(joint):
    before = stamp_times(joint)
    assert run(joint) == 0
    assert stamp_times(joint) == before

    def made():
        folder = joint / "exp/joint/speech/test"
        records = read_records(folder)
        return [(each["transcripts"], soundfile.read(folder / each["shard"] / each["audio"][0])[0]) for each in records]

    alone = made()
    shutil.rmtree(joint / "exp/joint/speech")
    assert run(joint, "--inference_nj=2", first=10, last=10) == 0
    for (text, audio), (sharded_text, sharded_audio) in zip(alone, made(), strict=True):
        assert text == sharded_text and audio == pytest.approx(sharded_audio, abs=0.01)


def test_ten_minutes_are_transcribed_whole_and_a_long_text_is_spoken_whole(model):
    letters = np.random.default_rng(0).choice([*"abcd"], 1800)
    assert len(clip := tones(" ".join(letters))) > 600 * RATE
    assert jiwer.wer(" ".join(letters), model.transcribe((clip, RATE))) < 0.02
    assert len(model.speak(" ".join(letters[:90])).samples) / RATE == pytest.approx(34, rel=0.25)


@pytest.mark.parametrize("samples", [np.zeros(RATE, np.float32), tones("a")[:100]])
def test_silence_is_an_empty_transcript(model, samples):
    assert model.transcribe_all([(samples, RATE), (tones("c"), RATE)]) == ["", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" ?! ", "empty"),
        ("a é & b", "never saw in training: & é$"),
        ("a 12", "1 2; write numbers in words"),
        ("a \x1b", r"'\\x1b'"),
        ("a " * 10_001, "longer than 20000 characters"),
    ],
)
def test_a_text_that_cannot_be_spoken_gets_its_reason(model, text, message):
    with pytest.raises(UserError, match=message):
        model.speak(text)


def test_the_commands_take_a_joint_model_and_its_pack(finished, tmp_path, capsys):
    pack, clip, out = finished / "exp/joint/pack", put(tmp_path / "in.flac", tones("d a"), RATE), tmp_path / "out.wav"
    assert main(["transcribe", f"--model={pack}", f"--set={ANY_SOUND}", str(clip), "missing.wav"]) == 1
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first["transcript"] == "d a" and "no such file" in second["error"]
    speak = ["speak", f"--model={pack}", f"--set={ANY_SOUND}", "--text=c", f"--out={out}"]
    assert main(speak) == 1 and "--voice" in capsys.readouterr().err
    assert main([*speak, f"--voice={clip}"]) == 0 and soundfile.info(out).duration > 0.2
    assert main(["respond", f"--model={pack}", str(clip), f"--out={tmp_path}"]) == 1
    assert "not respond" in capsys.readouterr().err
    assert not any(str(finished.parent).encode() in path.read_bytes() for path in pack.iterdir())


def test_audio_too_short_for_its_transcript_is_dropped_and_listed(joint, finished, tmp_path):
    corpus = shutil.copytree(finished.parent / "an4", tmp_path / "an4")
    speaker = next(read_utterances(joint / "data/train")).speaker
    put(corpus / f"wav/an99-{speaker}-b.wav", tones("a"), RATE)
    with (corpus / "etc/an4_train.transcription").open("a") as file:
        file.write(f"{'A 7 ' * 20}(an99-{speaker}-b)\n")
    assert run(joint, f"--set=corpus.source={corpus}", "--set=train.max_steps=1", last=8) == 0
    with pytest.raises(UserError, match="never saw in training: 7"):
        espnet_cot.load(joint / "exp/joint/model").speak("a 7")
    dropped = read_lines(joint / "dump/index/train/dropped.jsonl")
    assert dropped == [{"id": f"an99-{speaker}-b", "reason": "audio too short for its transcript"}]


def test_plain_speech_and_text_are_trained_on(joint, tmp_path, capsys):
    put(tmp_path / "speech/long.flac", tones("a b c " * 10), RATE)
    put(tmp_path / "speech/notes.txt", "not audio")
    text = put(tmp_path / "lines.txt", "\ufeffA, b.\r\nzebra\r\n\r\nd d\r\n")
    flags = [f"--set=plain_speech=['{tmp_path}/speech']", f"--set=plain_text=['{text}']", "--set=train.max_steps=2"]
    assert run(joint, *flags, "--set=utterances.max_seconds=7", first=5, last=8) == 0
    assert "48 paired utterances, 2 of speech alone and 2 of text alone" in capsys.readouterr().err
    assert read_lines(joint / "dump/plain_text/dropped.jsonl")[0]["id"] == f"{text}:2"


def test_the_ablations_have_thirds_equal_steps_and_their_own_columns(joint, capsys, browser_page):
    assert run(joint, "--systems=ablations", last=8) == 0
    assert capsys.readouterr().err.count("12 paired utterances, 18 of speech alone and 18 of text alone") == 8
    assert run(joint, "--systems=stt_only tts_only plain_joint", first=9) == 0
    found = results(joint)
    assert ("stt_only", "speech_wer") not in found and ("tts_only", "asr_wer") not in found
    compared = {
        (r["system"], r["against"], r["metric"]) for r in json.loads((joint / "exp/comparisons.json").read_text())
    }
    assert {("plain_joint", "stt_only", "asr_wer"), ("plain_joint", "tts_only", "speech_wer")} < compared
    with pytest.raises(UserError, match="cannot speak"):
        espnet_cot.load(joint / "exp/stt_only/model").speak("a")
    browser_page.goto((joint / "exp/report/PRIVATE_listening.html").as_uri())
    for title in ("Passes", "Spectrograms"):
        assert browser_page.get_by_alt_text(title).evaluate("image => image.naturalWidth") > 100
    assert browser_page.locator("article").count() == 6


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--systems=cot", "unknown system cot"),
        ("--set=train.tasks=[tts]", "aligner must name"),
        ("--set=decode.stt_passes=5", "`thresholds` needs a value"),
        ("--set=mel.hop=128", "run from stage 5"),
        ("--set=pairing={speech_alone: 0.49, text_alone: 0.5}", "none of the 8 speakers paired"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(joint, capsys, flag, message):
    assert run(joint, flag, first=8, last=8) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("change", ["decode.thresholds=[0.9]", "vocoder.iterations=2"])
def test_passes_chosen_for_other_settings_are_not_used(joint, capsys, change):
    assert run(joint, f"--set={change}", first=10, last=10) == 1
    assert "run from stage 9" in capsys.readouterr().err


def test_a_model_is_not_scored_on_what_it_was_trained_on_even_when_its_inputs_are_gone(joint, capsys):
    shutil.rmtree(joint / "dump/mel")
    shutil.rmtree(joint / "dump/index")
    for name in ("marks.npz", "stamp.json", "supervisions.jsonl.gz", "recordings.jsonl.gz", "loans.json"):
        shutil.copyfile(joint / "data/train" / name, joint / "data/test" / name)
    assert run(joint, first=10, last=10) == 1
    assert "was trained on the speech of some turns, which is now in test" in capsys.readouterr().err


def test_a_joint_model_selects_in_a_dialogue_recipe_and_is_packed_with_it(finished, recipe, monkeypatch):
    monkeypatch.setattr("espnet_cot.models.joint.runner.has_speech", lambda *_: True)  # it knows only tones
    assert load_selector(str(finished / "exp/joint/model"), "cpu").hear([tones("c a")]) == ["c a"]
    flag = f"--set=select.model={finished / 'exp/joint/model'}"
    assert "exp/cot/speech/test" in redone_by(recipe, flag, first=8, last=10)
    heard = [text for record in read_records(recipe / "exp/cot/speech/test") for text in record["selector_heard"]]
    assert heard and {*"".join(heard)} <= {*"abcd "}
    assert run_stages(recipe, flag, first=13) == 0
    pack = recipe / "exp/cot/pack"
    assert espnet_cot.load(pack / "selector", settings=[ANY_SOUND]).transcribe((tones("b"), RATE)) == "b"
    assert not (pack / "selector/voice.safetensors").exists()
