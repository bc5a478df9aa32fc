import json
import subprocess
import sys
from pathlib import Path

import lhotse
import pytest

from tests.invented import put, two_sides

STEREO = two_sides([(0, 1, 3), (1, 4, 6)], 8)
EXPECTED = [("call", 0, "ann", 1, 3, "good morning"), ("call", 1, "bob", 4, 8, "hello")]


@pytest.fixture
def kaldi(tmp_path):
    put(tmp_path / "audio/call.sph", STEREO)

    def write(**changes):
        files = {
            "wav.scp": "".join(
                f"call-{side} sph2pipe -f wav -p -c {n} audio/call.sph |\n" for n, side in enumerate("AB", 1)
            ),
            "segments": "u1 call-A 1 3\nu2 call-B 4 -1\n",
            "text": "\ufeffu1 good morning [noise]\r\nu2\thello\r\n",
            "utt2spk": "u1 ann\nu2 bob\n",
        }
        for name, text in (files | changes).items():
            put(tmp_path / "data/train" / name, text)
        return tmp_path / "data/train"

    return write


def test_kaldi_with_the_usual_ldc_pipe_runs_nothing(kaldi, prepare):
    assert prepare("kaldi", kaldi()).rows == EXPECTED


def test_a_stereo_file_does_not_become_channel_0(kaldi, prepare):
    assert (
        prepare("kaldi", kaldi(**{"wav.scp": "call audio/call.sph", "segments": "u1 call 1 3\nu2 call 4 -1"})).rows
        == EXPECTED
    )


def test_a_command_runs_only_if_allowed(kaldi, prepare, tmp_path):
    pipes = "".join(f"call-{side} touch {tmp_path}/ran; cat {tmp_path}/audio/call.sph |\n" for side in "AB")
    folder = kaldi(**{"wav.scp": pipes, "reco2file_and_channel": "call-A call A\ncall-B call B"})
    refused = prepare("kaldi", folder)
    assert refused.status == 1 and "corpus.allow_commands=true" in refused.log and not (tmp_path / "ran").exists()
    allowed = prepare("kaldi", folder, allow_commands=True)
    assert allowed.rows == EXPECTED
    (tmp_path / "ran").unlink()
    assert prepare("lhotse", allowed.folder).status == 1 and not (tmp_path / "ran").exists()


def test_kaldi_faults_name_their_file_and_line(kaldi, prepare):
    log = prepare("kaldi", kaldi(text="u1 a\nu1 b\nu9 c\n")).log
    assert all(
        fault in log
        for fault in ("text:2: duplicate id", "text:3: missing audio", "segments:2: unreadable row (u2 is not in text)")
    )


def test_what_prepare_writes_can_be_read_again_as_manifests_or_cuts(kaldi, prepare, tmp_path):
    first = prepare("kaldi", kaldi())
    assert prepare("lhotse", first.folder).utterances == first.utterances
    manifests = (lhotse.load_manifest(first.folder / f"{kind}.jsonl.gz") for kind in ("recordings", "supervisions"))
    lhotse.CutSet.from_manifests(*manifests).trim_to_supervisions(keep_overlapping=False).to_file(
        tmp_path / "cuts_test.jsonl.gz"
    )
    from_cuts = prepare("lhotse", tmp_path / "cuts_test.jsonl.gz")
    assert [row[1:] for row in from_cuts.rows] == [row[1:] for row in EXPECTED]
    assert {each.custom["set"] for each in from_cuts.utterances} == {"test"}


def test_a_cut_off_manifest_is_refused(kaldi, prepare):
    folder = prepare("kaldi", kaldi()).folder
    path = folder / "supervisions.jsonl.gz"
    path.write_bytes(path.read_bytes()[:-20])
    assert "supervisions.jsonl.gz: not a whole gzip file" in prepare("lhotse", folder).log


def test_lhotse_exports_the_result_as_a_kaldi_folder(kaldi, prepare, tmp_path):
    folder = prepare("kaldi", kaldi()).folder
    manifests = (folder / f"{kind}.jsonl.gz" for kind in ("recordings", "supervisions"))
    subprocess.run(
        [Path(sys.executable).with_name("lhotse"), "kaldi", "export", *manifests, tmp_path / "out"], check=True
    )
    assert (tmp_path / "out/utt2spk").read_text().split() == ["u1-0", "ann", "u2-1", "bob"]


def test_a_stock_lhotse_recipe_by_name(tmp_path, prepare):
    for part, speaker in {"dev-clean": 1, "test-clean": 2}.items():
        put(tmp_path / f"{part}/{speaker}/7/{speaker}-7-0000.flac", STEREO[:, 0], 16_000)
        put(tmp_path / f"{part}/{speaker}/7/{speaker}-7.trans.txt", f"{speaker}-7-0000 GOOD MORNING\n")
    found = prepare("librispeech", tmp_path).utterances
    assert [(u.speaker, u.end, u.text, u.custom["set"]) for u in found] == [
        ("1", 4, "GOOD MORNING", "dev"),
        ("2", 4, "GOOD MORNING", "test"),
    ]
    assert "perhaps librispeech" in prepare("librispeach", tmp_path).log


@pytest.mark.parametrize("clock", ["start_ms", "offset_ms"])
def test_harper_valley_finds_the_speech_by_energy(tmp_path, prepare, clock):
    items = [
        {
            "speaker_role": "agent",
            "start_ms": 1000,
            "offset_ms": 5000,
            "duration_ms": 2000,
            "human_transcript": "sure [noise]",
        },
        {
            "speaker_role": "caller",
            "start_ms": 2000,
            "offset_ms": 2000,
            "duration_ms": 2000,
            "human_transcript": "help",
        },
    ]
    for item in items:
        put(
            tmp_path / f"data/audio/{item['speaker_role']}/s.wav",
            two_sides([(0, item[clock] / 1000, item[clock] / 1000 + 2)], 8)[:, 0],
        )
    put(tmp_path / "data/transcript/s.json", json.dumps(items))
    put(tmp_path / "data/metadata/s.json", json.dumps({"agent": {"speaker_id": 4}, "caller": {"speaker_id": 9}}))
    found = {
        u.speaker: (u.start, u.start + u.clock_shift, u.text) for u in prepare("harper_valley", tmp_path).utterances
    }
    assert found == {"4": (items[0][clock] / 1000, 5, "sure"), "9": (2, 2, "help")}


def test_cuts_in_windows_give_each_supervision_once(kaldi, prepare, tmp_path):
    folder = prepare("kaldi", kaldi()).folder
    manifests = (lhotse.load_manifest(folder / f"{kind}.jsonl.gz") for kind in ("recordings", "supervisions"))
    lhotse.CutSet.from_manifests(*manifests).cut_into_windows(2.5).to_file(path := tmp_path / "cuts.jsonl")
    lines = path.read_text().splitlines()
    for saved in ("\n".join(lines), "\r".join(lines).encode("utf-16"), json.dumps(list(map(json.loads, lines)))):
        assert [row[1:] for row in prepare("lhotse", put(tmp_path / "CUTS.JSONL", saved)).rows] == [
            row[1:] for row in EXPECTED
        ]
