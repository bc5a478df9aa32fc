import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.corpora.formats.entries import channel_numbers, seconds
from tests.invented import babble, put, two_sides

AUDIO = two_sides([(1, 1.5, 3), (0, 62.5, 64.25)], 65)
CLEAN = """audio,speaker,start,end,text
mes appels/été.wav,Zoé,1.5,3,"oui, ça va"
mes appels/été.wav,agent,62.5,64.25,très bien
"""
SEMICOLONS = """audio;speaker;start;end;text
mes appels/été.wav;Zoé;1,5;3;oui, ça va
mes appels/été.wav;agent;62,5;64,25;très bien
"""
IN_MILLISECONDS = CLEAN.replace("1.5,3", "1500,3000").replace("62.5,64.25", "62500,64250")
CALL = "mes appels/été"
EXPECTED = [(CALL, 1, "Zoé", 1.5, 3, "oui, ça va"), (CALL, 0, "agent", 62.5, 64.25, "très bien")]


@pytest.fixture
def table(tmp_path, prepare):
    put(tmp_path / "mes appels/été.wav", AUDIO)
    return lambda content, **settings: prepare("table", put(tmp_path / "calls.csv", content), **settings)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS,
        CLEAN.replace("très bien", "\x1b[32mtrès bien\x1b[0m"),
        f"sep=;\n{SEMICOLONS}",
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        SEMICOLONS.replace(";", " ; "),
        CLEAN.replace("audio,speaker,start,end,text", " Audio,SPEAKER,Start time (s),End_Time,Text"),
        f"Calls of May,,,,\n\n{CLEAN}".replace('va"\n', 'va"\n,,,,\n\n'),
        CLEAN.replace("62.5", "1:02.5").replace("64.25", "00:01:04.250"),
        SEMICOLONS.replace("64,25", "00:01:04,250"),
        unicodedata.normalize("NFD", CLEAN),
        IN_MILLISECONDS.replace("start,end", "startMs,End time (ms)"),
        IN_MILLISECONDS.replace("text\n", "text\n,,ms,ms,\n").replace("62500", '"62,500"'),
        IN_MILLISECONDS.replace("start,end", "start_ms,end_ms").replace("62500,64250", "62.500,64.250"),
        "```csv\n" + CLEAN.replace("text\n", "text\n,,s,s,\n") + "Total,,64,67.25,\n```",
        CLEAN.replace("/", "\\").replace("oui, ", "oui,\n"),
        "text|end|start|notes|speaker|audio\ntrès bien|64.25|62.5||agent|./mes appels/été.wav\n"
        "oui, ça va|3|1.5|x|Zoé|mes appels/été.wav",
    ],
)
def test_a_table_as_people_save_it(table, content):
    assert table(content).rows == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "calls.csv:2: not UTF-8"),
        (CLEAN.replace("text", "notes"), "calls.csv:1: the header has no column text"),
        (CLEAN.replace("text", "text,Text"), "two columns are named text"),
        (CLEAN.replace("62.5,64.25", "62,5,64,25"), "calls.csv:3: unreadable row (more cells than columns"),
        (CLEAN.replace('va"', "va"), "calls.csv:2: unreadable row (more cells than columns"),
        (CLEAN.replace(",très bien", ""), "calls.csv:3: unreadable row (it ends before its text"),
        (SEMICOLONS.replace("1,5", "1.500"), "'1.500' is ambiguous"),
        (CLEAN.replace("62.5", "nan"), "'nan' is not a time"),
        ("", "the header has no column"),
    ],
)
def test_what_is_ambiguous_names_its_cause(table, content, message):
    prepared = table(content)
    assert prepared.status == 1 and message in prepared.log


def test_every_fault_is_listed_in_one_pass_and_few_are_only_dropped(table, tmp_path):
    for name in ("cut.wav", "cut.flac", "cut.sph"):
        path = put(tmp_path / name, AUDIO)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    put(tmp_path / "text.wav", "no audio")
    faults = {
        "gone.wav,a,1,2,x": "missing audio",
        "mes appels/été.wav,Zoé,1.5,3,again": "duplicate id",
        "mes appels/été.wav,Zoé,9,8,x": "reversed times",
        "mes appels/été.wav,Zoé,60,66,x": "past the end of the audio",
        **{f"cut.{suffix},a,1,2,x": "truncated audio" for suffix in ("wav", "flac", "sph")},
        "text.wav,a,1,2,x": "unreadable audio",
    }
    content = CLEAN + "\n".join(faults)
    failed, lenient = table(content), table(content, max_dropped_share=0.8)
    assert failed.status == 1 and "8 of 10 rows" in failed.log and not any(failed.folder.iterdir())
    for line, reason in enumerate(faults.values(), 4):
        assert f"calls.csv:{line}: {reason}" in failed.log
    assert lenient.rows == EXPECTED
    assert sorted(each["reason"] for each in lenient.report["dropped"]) == sorted(faults.values())


def test_a_speaker_typed_two_ways_is_one_speaker(table):
    assert table(CLEAN + "mes appels/été.wav,Agent.,64.3,64.9,oui\0").rows[2][2:] == ("agent", 64.3, 64.9, "oui")


@pytest.mark.parametrize("texts", [('"oui', 'a 5"'), ('"Gold" it is', "yes"), ("a", '"b')])
def test_stray_quotes_stay_text_and_swallow_no_row(table, texts):
    content = SEMICOLONS.replace("oui, ça va", texts[0]).replace("très bien", texts[1])
    assert tuple(row[5] for row in table(content).rows) == texts


def test_prepare_never_overwrites_manifests_that_it_did_not_write(table, prepare, tmp_path):
    put(tmp_path / "own/supervisions.jsonl.gz", "mine")
    folder = table(CLEAN).folder
    assert prepare("table", tmp_path / "calls.csv", folder).status == 0
    assert "would be overwritten" in prepare("table", tmp_path / "calls.csv", tmp_path / "own").log
    assert "would be overwritten" in prepare("lhotse", folder, folder).log


def test_audio_damaged_in_the_middle_is_a_fault(table, tmp_path):
    path = put(tmp_path / "bad.flac", two_sides([(0, 0, 60)], 60))
    sound = path.read_bytes()
    path.write_bytes(sound[: len(sound) // 4] + bytes(len(sound) // 2) + sound[len(sound) * 3 // 4 :])
    assert "audio (" in table(CLEAN + "bad.flac,a,29,31,x").log


def test_rounding_past_the_end_is_tolerated(table):
    assert table(CLEAN.replace("64.25", "65.04")).rows[1][4] == 65


def test_the_optional_columns(table):
    content = "conversation,channel,german,audio,speaker,start,end,text\n"
    content += "7,2,ja,mes appels/été.wav,Zoé,1.5,3,<b>=oui</b> [noise]"
    [utterance] = table(content, texts=["german"]).utterances
    assert (utterance.conversation, utterance.channel, utterance.text, utterance.custom["german"]) == (
        "7",
        1,
        "<b>=oui</b>",
        "ja",
    )


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [
        ("01", [0, 1]),
        ("12", [0, 1]),
        ("Ab", [0, 1]),
        (["Right", "ch0"], [1, 0]),
        ("2", [1]),
        ("1", [None]),
        (["agent", ""], [None, None]),
    ],
)
def test_channel_labels(labels, numbers):
    assert [channel_numbers(labels)[label] for label in labels] == numbers


@given(st.integers(0, 10_000_000))
def test_a_time_is_the_same_in_every_spelling(milliseconds):
    value, (minutes, rest) = milliseconds / 1000, divmod(milliseconds, 60_000)
    spellings = [
        f"{value}",
        f"{value:,.3f}",
        f"{minutes}:{rest / 1000:06.3f}",
        f"{minutes // 60:02d}:{minutes % 60:02d}:{rest / 1000:06.3f}",
    ]
    european = [text.translate(str.maketrans(".,", ",.")) for text in spellings]
    assert {seconds(text) for text in (*spellings, *european)} == {value}


CLIPS = "conversation,turn,speaker,audio,text\nc,10,ann,3.wav,three\nc,2,ann,1.wav,one\nc,9,bob,2.wav,two\n"


@pytest.mark.parametrize(
    "content",
    [
        CLIPS,
        CLIPS.replace("c,10,ann", "C.,10,ANN"),
        "dialogue_id,role,file,transcript,time\nc,ann,1.wav,one,May 1\nc,bob,2.wav,two,May 1\nc,ann,3.wav,three,May 1",
        "conversation,speaker,audio,start,end,text\nc,ann,1.wav,0,1,one\nc,bob,2.wav,0,2,two\nc,ann,3.wav,0,3,three",
        "conversation,speaker,audio,start,end,text\nc,ann,3.wav,3,6,three\nc,bob,2.wav,1,3,two\nc,ann,1.wav,0,1,one",
    ],
)
def test_a_file_per_turn_gets_one_clock(table, tmp_path, content):
    for length in (1, 2, 3):
        put(tmp_path / f"{length}.wav", babble(length))
    found = sorted((u.clock_shift, u.start, u.end, u.text) for u in table(content).utterances)
    assert found == [(0, 0, 1, "one"), (1, 0, 2, "two"), (3, 0, 3, "three")]
    assert "needs a column conversation" in table(CLIPS.replace("conversation", "x")).log


def test_a_stated_channel_gives_way_to_the_audio(table):
    content = CLEAN.replace("audio,", "channel,audio,").replace("\nmes", "\nleft,mes")
    assert table(content).rows == EXPECTED


def test_without_speakers_the_channels_tell_them_apart(table, tmp_path):
    content = CLEAN.replace("speaker", "notes")
    assert [row[1:3] for row in table(content).rows] == [(1, f"{CALL}-B"), (0, f"{CALL}-A")]
    assert table(CLEAN + "mes appels/été.wav,,63,64,oui").rows[2][1:3] == (0, "agent")
    put(tmp_path / "mes appels/été.wav", AUDIO.sum(axis=1))
    assert "calls.csv:2: no speaker" in table(content).log


@pytest.mark.parametrize(("unit", "is_read"), [(1000, True), (100, False), (8000, False)])
def test_times_without_a_unit_are_milliseconds_only_if_those_fill_the_audio(table, unit, is_read):
    prepared = table(
        CLEAN.replace("1.5,3", f"{60 * unit},{61 * unit}").replace("62.5,64.25", f"{63 * unit},{64 * unit}")
    )
    if is_read:
        assert [row[3:5] for row in prepared.rows] == [(60, 61), (63, 64)]
    else:
        assert prepared.status == 1 and "past the end" in prepared.log
