import functools
import json
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import soundfile

from espnet_cot.cli.main import main
from espnet_cot.corpora.punctuation import Restorer
from espnet_cot.data import sources
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.recipes.dialogue.recipe import Flags, Recipe
from espnet_cot.recipes.dialogue.stages.index import load_indexed
from tests.invented import put, write_call
from tests.ldc_miniatures import AUDIO, write_eval2000, write_fisher, write_switchboard
from tests.tiny_recipe import DECODE, TRAIN, run_stages, stamp_times


def init(name, tmp_path):
    assert main(["init", name, str(tmp_path / "recipe")]) == 0
    return tmp_path / "recipe"


def data_report(recipe):
    return json.loads((recipe / "data/report/report.json").read_text())


def test_switchboard_plus_fisher_is_trained_with_weights_and_tested_on_eval2000(tmp_path, monkeypatch):
    write_switchboard(tmp_path / "ldc", calls=("2001", "2002"))
    write_fisher(tmp_path / "ldc", calls=("00001", "00002"))
    write_eval2000(tmp_path / "ldc")
    monkeypatch.setenv("SWBD", str(tmp_path / "ldc"))
    monkeypatch.setattr("espnet_cot.recipes.dialogue.restoring.fetch_model", lambda _: None)
    monkeypatch.setattr(Restorer, "__init__", lambda *_: None)
    monkeypatch.setattr(Restorer, "restore", lambda _, texts: [text.capitalize() for text in texts])
    recipe = init("fisher/cot1", tmp_path)
    put(recipe / "conf/train.yaml", TRAIN)
    put(recipe / "conf/decode.yaml", DECODE)
    overrides = ["extra_corpora.fisher.weight=0.5", "split.dev_calls=[sw02002]", "train.max_steps=2"]
    assert run_stages(recipe, *(f"--set={each}" for each in overrides)) == 0
    assert data_report(recipe)["conversations"] == {
        "sw02001": "train",
        "sw02002": "dev",
        **{f"fisher-fe_03_0000{n}": "train" for n in (1, 2)},
        **{f"eval2000-{call}": "eval2000" for call in ("en_4156", "sw_4390")},
    }
    assert read_exchanges(recipe / "data/eval2000")[0].reply.text == "That is good to hear"
    counts = {row["test_set"]: row["n"] for row in json.loads((recipe / "exp/results.json").read_text())}
    assert counts == {"eval2000": 2, "eval2000_callhome": 1, "eval2000_swbd": 1}
    loaded = Recipe(Flags(recipe, ["conf/corpus.yaml", "conf/train.yaml"], overrides, ["cot"], []))
    assert [(len(part.exchanges), part.weight) for part in load_indexed(loaded, "train", {"cot": 1.0})] == [
        (1, 1),
        (2, 0.5),
    ]


@pytest.fixture
def calls(tmp_path, monkeypatch):
    for number in range(3):
        write_call(tmp_path / "calls", f"call{number}", seed=number)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return init("calls/cot1", tmp_path)


def test_the_split_stays_put_when_calls_are_added(calls, tmp_path):
    assert run_stages(calls, last=3) == 0
    before = data_report(calls)["conversations"]
    for number in range(3, 40):
        write_call(tmp_path / "calls", f"call{number}", turns=2, seed=number)
    assert run_stages(calls, last=3) == 0
    after = data_report(calls)["conversations"]
    assert len(after) == 40 and before.items() <= after.items()


def test_the_data_report_tells_what_was_dropped_and_warns_when_a_test_set_is_thinned(calls, tmp_path, capsys):
    words = write_call(tmp_path / "calls", "<i>call", seed=9)
    put(tmp_path / "calls/text/<i>call.json", json.dumps(words[:-1]))
    put(tmp_path / "calls/audio/<i>call.wav", 0 * AUDIO)
    assert run_stages(calls, "--set=turns.min_words=5", "--set=split.test_calls=[<i>call]", last=3) == 0
    assert "Warning: test: the length rules thin this test set (1 utterances: backchannel)" in capsys.readouterr().err
    report, page = data_report(calls), (calls / "data/report/REPORT.md").read_text()
    assert report["sets"]["test"] == {
        "conversations": 1,
        "speakers": 2,
        "exchanges": 2,
        "hours": 0.001,
        "model-labelled turns": 0,
        "synthetic turns": 0,
        "speakers also in train": 0,
    }
    assert list(report["dropped"]["test"].values()) == ["backchannel"]
    assert "\n    <i>call: wrong times or audio?" in page and "backchannel" in page
    assert (calls / "data/report/turn_lengths.png").read_bytes().startswith(b"\x89PNG")


def test_audio_that_cannot_be_sought_is_decoded_once_and_a_mended_transcript_redoes_no_audio(
    calls, tmp_path, monkeypatch
):
    (tmp_path / "calls/audio/call0.wav").unlink()
    put(tmp_path / "calls/audio/call0.ogg", AUDIO)
    assert run_stages(calls, last=1) == 0
    decoded, decode = [], sources.decode
    monkeypatch.setattr(sources, "decode", lambda source: decoded.append(source) or decode(source))
    assert run_stages(calls, "--set=model.init=null", first=2, last=5) == 0
    assert len(decoded) == 1
    units = next(calls.glob("dump/units/train/*/units.u16")).stat().st_mtime_ns
    for path in (tmp_path / "calls/text").iterdir():
        path.write_text(path.read_text().replace("red", "read"))
    monkeypatch.setattr(sources, "write_seekable", None)
    assert run_stages(calls, "--set=model.init=null", last=5) == 0
    assert next(calls.glob("dump/units/train/*/units.u16")).stat().st_mtime_ns == units


def test_a_corpus_without_exchanges_is_an_error_that_says_why(calls, capsys):
    assert run_stages(calls, "--set=turns.min_words=6", last=3) == 1
    assert "12 (backchannel); lower turns.min_words" in capsys.readouterr().err


def test_stage_2_turns_round_a_call_that_stage_1_did_not_decode(tmp_path, monkeypatch):
    write_switchboard(tmp_path / "ldc")
    put(tmp_path / "ldc/swb1_d1/data/sw02001.sph", AUDIO[:, ::-1])
    monkeypatch.setattr(
        sources,
        "_seekable_shape",
        lambda s, real=sources._seekable_shape: real(s) if s.source.endswith(".flac") else None,
    )
    recipe = init("calls/cot1", tmp_path)
    put(recipe / "conf/corpus.yaml", f"corpus: {{kind: switchboard, source: {tmp_path}/ldc}}")
    assert run_stages(recipe, last=2) == 0
    [copy] = recipe.glob("dump/audio/audio/*.flac")
    assert np.allclose(soundfile.read(copy)[0], AUDIO, atol=0.02)


def test_audio_that_a_table_names_elsewhere_is_watched(tmp_path):
    recipe = init("calls/cot1", tmp_path)
    put(tmp_path / "t/calls.csv", "audio,speaker,start,end,text\n../a.wav,x,1,3,hi\n../b.wav,x,1,3,hi")
    put(tmp_path / "a.wav", AUDIO)
    put(recipe / "conf/corpus.yaml", f"corpus: {{kind: table, source: {tmp_path}/t/calls.csv, max_dropped_share: 0.5}}")
    assert run_stages(recipe, last=1) == 0
    before = stamp_times(recipe)
    assert run_stages(recipe, last=1) == 0 and stamp_times(recipe) == before
    put(tmp_path / "b.wav", AUDIO)
    assert run_stages(recipe, last=1) == 0
    assert json.loads((recipe / "data/corpus/report.json").read_text())["kept"]["utterances"] == 2


def test_harper_valley_is_downloaded_once_and_never_by_half(tmp_path, monkeypatch, capsys):
    item = {
        "speaker_role": "agent",
        "start_ms": 1000,
        "offset_ms": 1000,
        "duration_ms": 2000,
        "human_transcript": "hello",
    }
    put(tmp_path / "corpus/data/transcript/s.json", json.dumps([item]))
    put(tmp_path / "corpus/data/audio/agent/s.wav", AUDIO[:, 0])
    with tarfile.open(tmp_path / "whole.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "corpus", "harper-valley")
    put(tmp_path / "cut.tar.gz", (tmp_path / "whole.tar.gz").read_bytes()[:-6])
    monkeypatch.delenv("HARPER_VALLEY", raising=False)
    recipe = init("harper_valley/cot1", tmp_path)
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cut, whole = (
            f"--set=corpus.download=http://127.0.0.1:{server.server_port}/{name}.tar.gz" for name in ("cut", "whole")
        )
        statuses = run_stages(recipe, cut, last=1), run_stages(recipe, whole, last=1)
        server.shutdown()
    assert statuses == (1, 0) and "download failed" in capsys.readouterr().err
    assert len(list((recipe / "data/downloads").iterdir())) == 1
    assert run_stages(recipe, whole, last=1) == 0


def test_stage_2_runs_commands_only_if_they_are_still_allowed(tmp_path, capsys):
    recipe = init("calls/cot1", tmp_path)
    files = {"wav.scp": f"c cat {put(tmp_path / 'c.wav', AUDIO[:, 0])} |", "text": "c hello", "utt2spk": "c ann"}
    for name, text in files.items():
        put(tmp_path / "kaldi" / name, text)
    put(recipe / "conf/corpus.yaml", f"corpus: {{kind: kaldi, source: {tmp_path}/kaldi}}")
    assert run_stages(recipe, "--set=corpus.allow_commands=true", last=1) == 0
    assert run_stages(recipe, first=2, last=2) == 1 and "allow_commands" in capsys.readouterr().err
    assert run_stages(recipe, "--set=corpus.allow_commands=true", first=2, last=2) == 0
    assert len(list(recipe.glob("dump/audio/audio/*.flac"))) == 1
