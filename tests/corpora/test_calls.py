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
    prepared = prepare("calls", tmp_path)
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
        ("c.json", json.dumps(segments(["agent", None])), "entry 2: no speaker"),
        ("c.srt", "1", "c.srt: unread format"),
        ("caf\udce9.json", "[]", "its name is not UTF-8"),
    ],
)
def test_what_cannot_be_told_is_not_guessed(tmp_path, prepare, name, content, message):
    put(tmp_path / "c.wav", STEREO)
    put(tmp_path / name, content)
    prepared = prepare("calls", tmp_path)
    assert prepared.status == 1 and message in prepared.log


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
        "entry 1: missing audio",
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
    monkeypatch.delattr(Whisper, "hear")
    assert prepare("calls", tmp_path, prepared.folder, transcriber="openai/whisper-tiny").utterances == [first, second]
    assert "no transcript" in prepare("calls", tmp_path, transcriber=None).log
