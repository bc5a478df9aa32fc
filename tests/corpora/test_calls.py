import json

import numpy as np
import pytest

from espnet_cot.corpora.mini_voices import RATE, Voices
from espnet_cot.models.external.whisper import Whisper
from tests.invented import put, two_sides

STEREO = two_sides([(0, 1, 3), (1, 4, 6)], 8)
SAID = {"agent": (1, 3, "how can i help"), "caller": (4, 6, "my café is shut")}


def segments(labels):
    return [
        {"start": start, "end": end, "text": text} | ({"speaker": label} if label else {})
        for label, (start, end, text) in zip(labels, SAID.values(), strict=True)
    ]


def words(labels):
    return [
        {"speaker": label, "word": word, "start": start + index / 2, "end": start + index / 2 + 0.5}
        for label, (start, _, text) in zip(labels, SAID.values(), strict=True)
        for index, word in enumerate(text.split())
    ]


def grid(*roles):
    """Praat's short form."""
    tiers = "".join(
        f'"IntervalTier"\n"{role}"\n0\n8\n1\n{SAID[role][0]}\n{SAID[role][1]}\n"{SAID[role][2]}"\n' for role in roles
    )
    return f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n8\n<exists>\n{len(roles)}\n{tiers}'


STM = "".join(
    f"c_1 {side} {role} {a} {b} <o,f0> {text}\n" for side, (role, (a, b, text)) in zip("AB", SAID.items(), strict=True)
)
SIDE_FILES = {"c_1-agent.wav": STEREO[:, 0], "c_1-caller.flac": STEREO[:, 1]}
LAYOUTS = {
    "words": {"audio/c_1.wav": STEREO, "text/c_1.json": json.dumps(words("AB"))},
    "words, saved on Windows": {
        "c_1.WAV": STEREO,
        "c_1.JSON": json.dumps(words("ab"), indent=1, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
    },
    "named speakers": {
        "c_1.sph": STEREO,
        "c_1.json": json.dumps({"segments": segments(SAID)}),
        "meta/c_1.json": '{"topic": 1}',
    },
    "stm": {"c_1.wav": STEREO, "all.stm": STM},
    "textgrid": {"c_1.mp3": STEREO, "c_1.TextGrid": grid(*SAID).replace("\n", "\r\n").encode("utf-16")},
    "one transcript, a file per side": {**SIDE_FILES, "c_1.json": json.dumps(segments(SAID))},
    "everything per side": {**SIDE_FILES, **{f"c_1-{role}.TextGrid": grid(role) for role in SAID}},
    "transcripts per side": {"c_1.wav": STEREO, **{f"c_1_{role}.TextGrid": grid(role) for role in SAID}},
    "a folder per call": {
        **{f"c_1/{role}.wav": STEREO[:, index] for index, role in enumerate(SAID)},
        **{f"c_1/{role}.TextGrid": grid(role) for role in SAID},
    },
    "a folder per call, one transcript": {
        **{f"c_1/{role}.wav": STEREO[:, index] for index, role in enumerate(SAID)},
        "c_1/c_1.json": json.dumps({"utterances": segments(SAID)}),
    },
    "utterance and word tiers": {
        "c_1.wav": STEREO,
        "c_1.TextGrid": grid("agent", "agent", "caller").replace('"agent"', '"agent - words"', 1),
    },
    "Asterisk's pair": {
        "c_1-out.wav": STEREO[:, 0],
        "c_1-in.wav": STEREO[:, 1],
        "c_1.json": json.dumps(segments(SAID)),
    },
    "numbered sides": {"c_1_0.wav": STEREO[:, 1], "c_1_1.wav": STEREO[:, 0], "c_1.json": json.dumps(segments("AB"))},
    "sides under each other's names": {
        "c_1-caller.wav": STEREO[:, 0],
        "c_1-agent.wav": STEREO[:, 1],
        "c_1.json": json.dumps(segments(SAID)),
    },
    "a file per side, and no speakers": {**SIDE_FILES, "c_1.json": json.dumps(segments([None, None]))},
    "one speaker unnamed": {"c_1.wav": STEREO, "c_1.json": json.dumps(segments(["B", None]))},
    "one name for both": {"c_1.wav": STEREO, "c_1.json": json.dumps(segments(["Desk", "Desk"]))},
    "a list for each side": {
        "c_1.wav": STEREO,
        "c_1.json": json.dumps({role: [each] for role, each in zip(SAID, segments([None, None]), strict=True)}),
    },
    "named after the audio's whole name": {"c_1.wav": STEREO, "c_1.wav.json": json.dumps(segments("AB"))},
    "other names in a folder of its own": {"x/c_1.wav": STEREO, "x/result.json": json.dumps(segments("AB"))},
    "named by its folder": {"audio/c_1.wav": STEREO, "c_1/asr.json": json.dumps(segments("AB"))},
    "every format at once": {
        "c_1.wav": STEREO,
        "c_1.mp3": STEREO[:800],
        "c_1.json": json.dumps(segments([None, None])),
        "c_1.tsv": "start\tend\ttext\n1000\t6000\twrong",
        "c_1.en.srt": "1\n00:00:01,000 --> 00:00:06,000\nwrong",
        "c_1.txt": "wrong",
        "README.txt": "Calls of May.",
    },
    "a manifest from another machine": {
        "c_1.wav": STEREO,
        "lists/train.json": "".join(
            json.dumps({"audio_filepath": "/data/c_1.wav", "offset": start, "duration": 2, "text": text}) + "\n"
            for start, _, text in SAID.values()
        ),
    },
    "a folder per side": {
        f"{role}/c_1.{suffix}": content
        for index, role in enumerate(SAID)
        for suffix, content in (
            ("wav", STEREO[:, index]),
            ("json", json.dumps(segments([None, None])[index : index + 1])),
        )
    },
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_call(tmp_path, prepare, files):
    for name, content in files.items():
        put(tmp_path / name, content)
    prepared = prepare("calls", tmp_path, transcriber=None)
    first, second = prepared.utterances
    assert [(u.conversation, u.start, u.end, u.text) for u in (first, second)] == [
        ("c_1", *said) for said in SAID.values()
    ]
    assert first.speaker != second.speaker
    assert (first.channel, second.channel) == ((0, 1) if first.recording == second.recording else (0, 0))
    assert prepared.report["warnings"] == []


def test_folders_per_call_with_the_same_file_names_stay_apart(tmp_path, prepare):
    for call in ("c_1", "c_2"):
        for name, content in LAYOUTS["a folder per call"].items():
            put(tmp_path / name.replace("c_1", call), content)
    found = [(u.conversation, u.recording) for u in prepare("calls", tmp_path).utterances]
    assert found == [(call, f"{role}-{call}") for call in ("c_1", "c_2") for role in SAID]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.srt", "1", "c.srt: unreadable transcript (holds no subtitles"),
        ("c.srt", "1\n0:00:01,0 --> 0:00:03,0\na\n\n2\n0:00:04,0 --> 6\nb", "has 2 cues, and 1 lines with two times"),
        ("c.txt", "agent: hello at 10:30\ncaller: hi", "c.txt: unreadable transcript (has no times"),
        ("c.en.docx", "PK", "c.en.docx: unreadable transcript (is in no format"),
        ("c.csv", "Anfang;Wort\n1;ja", "c.csv:1: unreadable transcript (the header has no column"),
        ("c.json", '{"text": "hello"}', "c.json: unreadable transcript (has no words with times"),
        ("c.json", "", "c.json: unreadable transcript"),
        ("c.json", json.dumps({"one": segments("AB"), "two": segments("AB")}), "holds several transcripts"),
        ("text/job7.json", json.dumps(segments("AB")), "job7.json may hold it"),
        ("transcripts/all.docx", "PK", "all.docx may hold it"),
        ("caf\udce9.json", "[]", "its name is not UTF-8"),
    ],
)
def test_a_transcript_that_cannot_be_used_is_not_replaced(tmp_path, prepare, name, content, message):
    put(tmp_path / "c.wav", STEREO)
    put(tmp_path / name, content)
    prepared = prepare("calls", tmp_path, transcriber="no/such-model", max_dropped_share=1)
    assert prepared.status == 1 and message in prepared.log


def test_calls_of_one_name_in_folders_of_their_own_stay_apart(tmp_path, prepare):
    for folder, audio in {"monday": STEREO, "tuesday": STEREO[:, ::-1]}.items():
        put(tmp_path / folder / "call.wav", audio)
        put(tmp_path / folder / "call.json", json.dumps(segments([None, None])))
    found = [row[:2] for row in prepare("calls", tmp_path).rows]
    assert found == [("monday/call", 0), ("monday/call", 1), ("tuesday/call", 1), ("tuesday/call", 0)]


def test_whole_calls_whose_names_look_like_sides_stay_apart(tmp_path, prepare):
    for name in ("c_a", "c_b"):
        put(tmp_path / f"{name}.wav", STEREO.sum(axis=1))
        put(tmp_path / f"{name}.json", json.dumps(segments("AB")))
    prepared = prepare("calls", tmp_path)
    assert ([row[0] for row in prepared.rows], prepared.report["warnings"]) == (["c_a", "c_a", "c_b", "c_b"], [])


def test_a_side_whose_transcript_cannot_be_read_is_not_transcribed(tmp_path, prepare):
    for name, content in {**SIDE_FILES, "c_1-agent.TextGrid": grid("agent"), "c_1-caller.docx": "PK"}.items():
        put(tmp_path / name, content)
    prepared = prepare("calls", tmp_path, transcriber="no/such-model")
    assert prepared.status == 1 and "c_1-caller.docx may hold it" in prepared.log


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (STEREO.sum(axis=1), "c.wav has one channel"),
        (STEREO.sum(axis=1)[:, None] * [1, -0.5], "the two channels of c.wav are the same mix"),
        (STEREO.sum(axis=1)[:, None] * [0, 1], "c.wav has speech on one channel alone"),
    ],
)
def test_speakers_who_share_a_channel_must_be_named(tmp_path, prepare, audio, cause):
    put(tmp_path / "c.wav", audio)
    assert f"c.wav: no transcript ({cause}" in prepare("calls", tmp_path, transcriber="no/such-model").log
    put(tmp_path / "c.json", json.dumps(segments([None, None])))
    assert f"c.json: names no speakers ({cause}" in prepare("calls", tmp_path).log
    assert len(prepare("calls", tmp_path, single_turns=True).rows) == 2
    put(tmp_path / "c.json", json.dumps(segments(["A", None])))
    assert "no conversation has two speakers" in prepare("calls", tmp_path).log
    put(tmp_path / "c.json", json.dumps(segments("AB")))
    first, second = prepare("calls", tmp_path).utterances
    assert first.channel == second.channel == (1 if "alone" in cause else 0)


def test_a_diariser_s_slip_is_mended_by_the_audio(tmp_path, prepare):
    put(tmp_path / "c.wav", two_sides([(turn % 2, 2 * turn, 2 * turn + 1.5) for turn in range(6)], 12))
    said = [
        {"speaker": who, "start": 2 * turn, "end": 2 * turn + 1.5, "text": "x"} for turn, who in enumerate("ABAAAB")
    ]
    put(tmp_path / "c.json", json.dumps(said))
    assert [row[1:3] for row in prepare("calls", tmp_path).rows] == [(0, "c-A"), (1, "c-B")] * 3


def test_a_segment_over_two_voices_is_cut_between_its_sentences_or_left_out(tmp_path, prepare):
    put(tmp_path / "c.wav", STEREO)
    put(tmp_path / "c.json", json.dumps([{"start": 0, "end": 7, "text": "How can I help? My café is shut."}]))
    found = [(row[1], round(row[3]), round(row[4]), row[5]) for row in prepare("calls", tmp_path).rows]
    assert found == [(0, 1, 3, "How can I help?"), (1, 4, 6, "My café is shut.")]
    put(tmp_path / "c.json", json.dumps([{"start": 0, "end": 7, "text": "how can i help my café is shut"}]))
    prepared = prepare("calls", tmp_path, transcriber="no/such-model")
    assert prepared.status == 1 and "two speakers in one segment" in prepared.log


@pytest.mark.parametrize("name", ["7/{turn}_{number}_d7", "c/{turn:02}-{role}", "c_{role}_turn{turn}"])
def test_a_clip_and_a_text_for_each_turn(tmp_path, prepare, name):
    for turn in range(8, 12):
        stem = name.format(turn=turn, number=turn % 2, role=list(SAID)[turn % 2])
        put(tmp_path / f"{stem}.wav", STEREO[8000:24000, 0])
        put(tmp_path / f"{stem}.txt", f"turn {turn}\n")
    found = sorted((u.clock_shift, u.start, u.end, u.text) for u in prepare("calls", tmp_path).utterances)
    assert found == [(2 * (turn - 8), 0, 2, f"turn {turn}") for turn in range(8, 12)]


def test_what_else_lies_in_the_folder_does_no_harm(tmp_path, prepare):
    files = {"customers.csv": "name\nZoé".encode("cp1252"), "c.png": b"x", "c.json": json.dumps(segments("AB"))}
    for name, content in {"c.wav": STEREO, **files}.items():
        put(tmp_path / name, content)
    first = prepare("calls", tmp_path, tmp_path / "out").rows
    assert len(first) == 2 and prepare("calls", tmp_path, tmp_path / "out").rows == first


def test_a_manifest_named_for_a_held_out_set_keeps_its_audio_there(tmp_path, prepare):
    files = LAYOUTS["a manifest from another machine"]
    for name, content in (files | {"lists/val_manifest.json": files["lists/train.json"]}).items():
        put(tmp_path / name, content)
    assert [each.custom["set"] for each in prepare("calls", tmp_path).utterances] == ["dev", "dev"]


def test_named_speakers_get_the_channel_where_they_are_heard(tmp_path, prepare):
    put(tmp_path / "c.wav", STEREO[:, ::-1] + 0.1 * STEREO)
    put(tmp_path / "c.json", json.dumps(segments(SAID)))
    assert [(u.custom["role"], u.channel) for u in prepare("calls", tmp_path).utterances] == [
        ("agent", 1),
        ("caller", 0),
    ]


def test_faults_are_listed_and_a_broken_transcript_is_not_replaced_by_a_model_s(tmp_path, prepare):
    files = {
        "good.json": json.dumps([*segments("AB"), {"text": "x"}]),
        "broken.json": '[\n{"text": }]',
        "lone.json": json.dumps(segments("AB")),
    }
    files |= {"a/twice.json": files["good.json"], "b/twice.json": files["good.json"], "bad.TextGrid": "no grid"}
    for name, content in (files | dict.fromkeys(["good.wav", "broken.wav", "twice.wav", "bad.wav"], STEREO)).items():
        put(tmp_path / name, content)
    prepared = prepare("calls", tmp_path, transcriber="no/such-model")
    assert prepared.status == 1
    for fault in (
        "good.json: entry 3: unreadable row",
        "broken.json:2: unreadable",
        "lone.json: missing audio",
        "twice.json: duplicate id",
        "bad.TextGrid: unreadable",
    ):
        assert fault in prepared.log


def test_without_transcripts_a_model_makes_them_once_and_they_are_marked(tmp_path, prepare, monkeypatch):
    voices, audio = Voices(0), np.zeros((8 * RATE, 2), np.float32)
    for channel, (start, text) in enumerate([(1, "Please close the window."), (5, "The kitchen light is green.")]):
        speech = voices.say(text, "ljspeech", "agent")
        audio[start * RATE : start * RATE + len(speech), channel] = speech
    put(tmp_path / "c.wav", audio + 0.05 * audio[:, ::-1], RATE)  # with an echo
    prepared = prepare("calls", tmp_path, transcriber="openai/whisper-tiny")
    first, second = prepared.utterances
    assert (first.channel, second.channel, round(first.start), round(second.start)) == (0, 1, 1, 5)
    assert "window" in first.text and "kitchen" in second.text
    assert first.custom["model_labelled"] == "openai/whisper-tiny" and prepared.report["kept"]["model_labelled"] == 2
    assert prepared.report["notes"] == {"a model's transcript": [str(tmp_path / "c.wav")]}
    moshi = put(tmp_path / "c.json", json.dumps({"alignments": [["Shut", [1, 2], "SPEAKER_MAIN"]]}))
    typed, heard = prepare("calls", tmp_path, transcriber="openai/whisper-tiny").utterances
    assert (typed.text, "model_labelled" in typed.custom, heard) == ("Shut", False, second)
    moshi.unlink()
    monkeypatch.delattr(Whisper, "hear")
    assert prepare("calls", tmp_path, prepared.folder, transcriber="openai/whisper-tiny").utterances == [first, second]
    assert "no transcript" in prepare("calls", tmp_path, transcriber=None).log
