import numpy as np
import pytest

from espnet_cot.corpora.formats.ldc_markup import switchboard_words
from tests.invented import put
from tests.ldc_miniatures import AUDIO, write_eval2000, write_fisher, write_switchboard

CASES = pytest.mark.parametrize("case", [str, str.lower, str.upper])
SAID = "we grow ab- green beans here", "hush so do gardeny we"


@CASES
@pytest.mark.parametrize(("audio", "speakers"), [("swb1_d1/data", "conv.tab"), ("LDC97S62/disc 4", "conv_tab.csv")])
def test_switchboard(tmp_path, prepare, case, audio, speakers):
    write_switchboard(tmp_path, case, audio, speakers)
    write_eval2000(tmp_path)  # SWBD is the parent of all the corpora
    prepared = prepare("switchboard", tmp_path)
    assert prepared.rows == [("sw02001", 0, "sw1020", 1, 3, SAID[0]), ("sw02001", 1, "sw1044", 4, 6, SAID[1])]
    assert (prepared.report["dropped_by_reason"], prepared.report["warnings"]) == ({"no words": 1}, [])


def test_switchboard_without_word_files_or_speaker_table_and_on_linked_discs(tmp_path, prepare):
    write_switchboard(tmp_path / "elsewhere", speakers=None, words=False)
    (tmp_path / "root").mkdir()
    for link in ("discs", "again"):
        (tmp_path / "root" / link).symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root/loop").symlink_to(tmp_path / "root")
    assert prepare("switchboard", tmp_path / "root").rows == [
        ("sw02001", 0, "sw02001-A", 0.5, 3.5, SAID[0]),
        ("sw02001", 1, "sw02001-B", 3.5, 6.5, SAID[1]),
    ]


@pytest.mark.parametrize(("missing", "status"), [(1, 0), (4, 1)])
def test_a_switchboard_call_may_lack_audio_but_a_disc_may_not(tmp_path, prepare, missing, status):
    write_switchboard(tmp_path, calls=[str(2001 + n) for n in range(5)])
    for n in range(missing):
        (tmp_path / f"swb1_d1/data/sw0{2001 + n}.sph").unlink()
    prepared = prepare("switchboard", tmp_path)
    assert (prepared.status, prepared.log.count("missing audio (")) == (status, missing)


def test_swapped_channels_are_turned_round(tmp_path, prepare):
    write_switchboard(tmp_path)
    hiss = np.random.default_rng(0).normal(0, 0.01, AUDIO.shape)
    path = put(tmp_path / "swb1_d1/data/sw02001.sph", AUDIO[:, ::-1] + hiss)
    heard, told = prepare("switchboard", tmp_path), prepare("switchboard", tmp_path, swap_channels=["sw02001"])
    assert ([row[1] for row in heard.rows], heard.report["warnings"]) == ([1, 0], [])
    assert heard.report["notes"] == {"channels corrected by the audio": [str(path)]}
    assert (told.rows, told.report["notes"]) == (heard.rows, {})


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("[silence] [NOISE] [laughter] [vocalized-noise] <B_ASIDE> hi <e_aside>", "hi"),
        ("[laughter-story] [LAUGHTER-y[ou]-]", "story y-"),
        ("ab[solute]- -[an]y -[a]bou[t]-", "ab- -y -bou-"),
        ("[it'n/isn't] [lem[guini]-/linguini]", "it'n lem-"),
        ("{yuppiedom} them_1 them_1's uh-huh", "yuppiedom them them's uh-huh"),
        ("[laughter-story ab[solute- [noise word]", "story ab- word"),
    ],
)
def test_switchboard_markup(markup, words):
    assert switchboard_words(markup) == words


@CASES
@pytest.mark.parametrize(
    ("audio", "text"), [("fe_03_p1_sph1/audio", "fe_03_p1_tran/"), ("fisher_eng_tr_sp_d1/audio", "")]
)
def test_fisher(tmp_path, prepare, case, audio, text):
    write_fisher(tmp_path, case, audio, text)
    prepared = prepare("fisher", tmp_path)
    assert prepared.rows == [
        ("fe_03_00001", 0, "fe2602", 1, 3, "the f. d. a. said so an- today"),
        ("fe_03_00001", 1, "fe2152", 4, 6, "he said ja wohl twice"),
    ]
    assert prepared.report["dropped_by_reason"] == {"no words": 2}


def test_fisher_s_known_faults(tmp_path, prepare):
    put(tmp_path / "fe_03_11487.sph", np.tile(AUDIO, (30, 1)))
    put(
        tmp_path / "fe_03_11487.txt",
        b"31.09 234.06 B: late\n1.0 3.0 A: caf\xe9 na\xc3\xafve\n4.0 4.4 B:" + b" word" * 30,
    )
    prepared = prepare("fisher", tmp_path, max_dropped_share=0.5)
    assert [row[3:] for row in prepared.rows] == [(1, 3, "caf naïve"), (231.09, 234.06, "late")]
    assert "fe_03_11487.txt:3: more words than its length allows" in prepared.log
    assert "fe_03_11487.txt:2: not UTF-8" in prepared.log


def test_a_faulty_row_of_fisher_s_speakers_is_reported_and_its_call_kept(tmp_path, prepare):
    write_fisher(tmp_path)
    [table] = tmp_path.rglob("*calldata.tbl")
    table.write_text(table.read_text().replace(",2152,f.a", ""))
    prepared = prepare("fisher", tmp_path)
    assert [row[2] for row in prepared.rows] == ["fe_03_00001-A", "fe_03_00001-B"]
    assert "calldata.tbl:2: unknown speakers (it ends before its bpin)" in prepared.log


@CASES
@pytest.mark.parametrize(
    ("audio", "text", "channels"), [("hub5e_00/", "2000_hub5_eng_eval_tr/", "AB"), ("", "", "ab"), ("", "", "12")]
)
def test_eval2000(tmp_path, prepare, case, audio, text, channels):
    write_eval2000(tmp_path, case, audio, text, channels)
    prepared = prepare("eval2000", tmp_path)
    assert prepared.rows == [
        row
        for call in ("en_4156", "sw_4390")
        for row in [
            (call, 0, f"{call}_A", 1, 3, "we ju- just do okay"),
            (call, 1, f"{call}_B", 4, 6, "that is good to hear"),
        ]
    ]
    assert [each.custom["subset"] for each in prepared.utterances] == ["callhome"] * 2 + ["swbd"] * 2


@pytest.mark.parametrize("kind", ["switchboard", "fisher", "eval2000", "harper_valley", "kaldi", "lhotse", "calls"])
def test_a_folder_without_the_corpus_gets_one_line(tmp_path, prepare, kind):
    prepared = prepare(kind, tmp_path)
    assert (prepared.status, prepared.log.count("\n")) == (1, 1)
    assert str(tmp_path) in prepared.log
