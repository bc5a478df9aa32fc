"""Public samples that cannot be committed. See docs/development.md."""

import shutil
import sys
from collections import Counter

import numpy as np
import pytest
import soundfile

from espnet_cot.corpora.formats.entries import Entry, join_words
from espnet_cot.corpora.formats.stm import parse_stm
from espnet_cot.corpora.problems import Problems
from espnet_cot.data.manifests import Utterance, by_conversation, read_manifest
from espnet_cot.data.recordings import Recording, read_turn
from espnet_cot.data.settings import TurnSettings
from espnet_cot.data.sources import AudioError, Source, header_shape, write_seekable
from espnet_cot.data.turns import build_exchanges
from tests.invented import babble, put, utterance


def test_every_sphere_file_reads_exactly_as_its_wav(real_data, tmp_path):
    files = sorted((real_data / "sphere").rglob("*.sph"))
    assert len(files) == 11
    for path in files:
        expected, rate = soundfile.read(
            real_data / f"sphere/{path.stem.removesuffix('_shn')}.wav", dtype="float32", always_2d=True
        )
        *shape, seekable = header_shape(source := Source("file", str(path)))
        assert (shape, seekable) == ([rate, *expected.shape], "shn" not in path.name)
        if not seekable:
            write_seekable(source, tmp_path / "copy.flac", len(expected))
            source = Source("file", str(tmp_path / "copy.flac"))
        for channel in range(expected.shape[1]):
            whole = utterance("AB"[channel], 0, len(expected) / rate)
            assert np.array_equal(read_turn(Recording("r", source, *shape), whole, rate), expected[:, channel]), path


def test_a_cut_off_shorten_file_is_noticed(real_data, tmp_path):
    source = Source(
        "file", str(put(tmp_path / "cut.sph", (real_data / "sphere/123_2ulaw_shn.sph").read_bytes()[:9000]))
    )
    with pytest.raises(AudioError):
        write_seekable(source, tmp_path / "copy.flac", header_shape(source).frames)


def test_spokenwoz_keeps_every_word_on_its_own_channel(real_data, prepare):
    prepared = prepare("calls", real_data / "spokenwoz_sample")
    words = sum(path.read_text().count('"word"') for path in (real_data / "spokenwoz_sample/text").iterdir())
    assert sum(len(each.text.split()) for each in prepared.utterances) == words
    assert (prepared.report["kept"]["conversations"], prepared.report["warnings"]) == (4, [])


def test_harper_valley_turns_are_ordered_by_the_shared_clock(real_data, prepare):
    prepared = prepare("harper_valley", real_data / "harper_valley_1call")
    assert prepared.report["warnings"] == []
    first = build_exchanges(prepared.utterances, TurnSettings(min_words=1)).exchanges[0]
    assert (first.turn.speaker, first.turn.start, first.turn.end, len(first.turn.text.split())) == (
        "46",
        1.669,
        7.699,
        17,
    )
    assert (first.reply.speaker, first.reply.start) == ("44", 12.89)


# The sample's pipes ask sox for a tone of so many samples, and nothing else.
SOX = """#!{python} -I
import sys, wave
with wave.open(sys.stdout.buffer, "w") as out:
    out.setparams((1, 2, 16000, frames := int(sys.argv[sys.argv.index("synth") + 1][:-1]), "NONE", ""))
    out.writeframes(bytes(2 * frames))
"""


def test_the_kaldi_sample_agrees_with_lhotse_s_own_import(real_data, prepare, tmp_path, monkeypatch):
    put(tmp_path / "sox", SOX.format(python=sys.executable)).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    folder = real_data / "lhotse_fixtures/test/fixtures/mini_librispeech"
    expected = {each["id"]: each for each in read_manifest(folder / "lhotse/supervisions.jsonl.gz")}
    for kind, source in {"kaldi": folder, "lhotse": folder / "lhotse"}.items():
        found = prepare(kind, source, allow_commands=True).utterances
        assert {u.id: (u.speaker, u.text, pytest.approx(u.duration, abs=1e-3)) for u in found} == {
            name: (each["speaker"], each["text"], each["duration"]) for name, each in expected.items()
        }


def test_the_lhotse_cuts_sample(real_data, prepare):
    found = prepare("lhotse", real_data / "lhotse_fixtures/test/fixtures/ljspeech").utterances
    assert [(u.id, round(u.end, 2)) for u in found] == [("LJ002-0020", 1.54), ("LJ002-0035", 1.6)]


def test_the_stm_samples_read_alike_with_and_without_tags_and_labels(real_data):
    problems, parsed = Problems(), {}
    for path in (real_data / "sctk_stm").rglob("*.stm"):
        parsed[path.name] = [
            (entry.start, entry.text.replace(";", "")) for entry in parse_stm(path, problems) if entry.text
        ]
    assert not [entry for entry in problems.dropped if entry["fault"]]
    assert parsed["lvc_ref.stm"][:2] == parsed["lvc_refe.stm"][:2] == parsed["lvc_refe.notag.stm"][:2]
    assert not {mark for entries in parsed.values() for _, text in entries for mark in "{}()<>@%/" if mark in text}


def test_the_textgrid_sample_with_invented_audio(real_data, prepare, tmp_path):
    grids = sorted((real_data / "primock57_text/transcripts").iterdir())
    for path in grids:
        shutil.copy(path, tmp_path)
        put(tmp_path / f"{path.stem}.wav", np.tile(babble(10, 4000), 80), 4000)
    prepared = prepare("calls", tmp_path)
    labelled = sum(path.read_text().count("text = ") - path.read_text().count('text = ""') for path in grids)
    assert (prepared.report["kept"]["conversations"], prepared.report["kept"]["speakers"]) == (5, 10)
    assert len(prepared.utterances) + prepared.report["dropped_by_reason"]["no words"] == labelled
    assert not [each for each in prepared.utterances if "<" in each.text]


def switchboard_utterances(path):
    entries = {}
    for line in path.read_text().splitlines():
        if line.startswith("Speaker:"):
            side = line.split()[1]
        elif line.strip():
            _, start, end, word, *_ = line.split("\t")
            entries.setdefault(side, []).append(Entry("", side, float(start), float(end), word, is_word=True))
    for side, words in entries.items():
        for number, entry in enumerate(join_words(words, 0.5)):
            yield Utterance(
                f"{side}{number}", side[:-1], side[:-1], "AB".index(side[-1]), side, entry.start, entry.end, entry.text
            )


def test_turn_building_on_real_overlap_and_backchannels(real_data):
    calls = by_conversation(switchboard_utterances(next((real_data / "swbd_timed_text").glob("*.csv"))))
    reasons, exchanges = Counter(), 0
    for said in calls.values():
        built = build_exchanges(said, TurnSettings())
        reasons.update(reason for _, reason in built.dropped)
        exchanges += len(built.exchanges)
        dropped, inside = {each.id for each, _ in built.dropped}, set()
        for exchange in built.exchanges:
            assert exchange.turn.channel != exchange.reply.channel and exchange.turn.start <= exchange.reply.start
            for turn in (exchange.turn, exchange.reply):
                # A turn's text is all that its channel holds between its start and its end.
                heard = [u for u in said if u.channel == turn.channel and turn.start <= u.start and u.end <= turn.end]
                assert turn.text == " ".join(u.text for u in heard) and turn.duration <= 30
                inside.update(u.id for u in heard)
        assert dropped == {u.id for u in said} - inside
    assert exchanges > 10 * len(calls) and reasons["backchannel"] > reasons["wholly overlapped"] > 0
