import csv
import io
import json

import numpy as np
import pytest
import soundfile

from espnet_cot.corpora.dialogues import acoustics, studio
from espnet_cot.corpora.dialogues.acoustics import RATE
from espnet_cot.data.manifests import UNSPOKEN, read_manifest
from tests.invented import babble, put

SAID = ["One flat white, please.", "Is oat milk fine?", "Yes", "It's $4.50."]
HEARD = list(zip(["user", "agent"] * 2, SAID, strict=True))


def messages(speaker, text, user, agent, said=SAID):
    return [{speaker: (user, agent)[number % 2], text: each} for number, each in enumerate(said)]


def table(header, rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([header, *rows])
    return text.getvalue()


CHAT = messages("role", "content", "user", "assistant")
WITH_TOOLS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "image_url", "image_url": {}}, {"type": "text", "text": SAID[0]}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "in stock"},
    *CHAT[1:],
]
ROWS = [("7", number, ("Customer", "Barista")[number % 2], text) for number, text in enumerate(SAID)]
FILES = {
    "chat.jsonl": json.dumps({"messages": CHAT}),
    "lines.json": json.dumps({"messages": CHAT}) + "\n",
    "bare.jsonl": json.dumps(CHAT),
    "tools.jsonl": json.dumps({"messages": WITH_TOOLS}),
    "wrapped.json": json.dumps({"version": 1, "data": [{"messages": CHAT}]}, indent=1),
    "sharegpt.json": json.dumps([{"id": "a", "conversations": messages("from", "value", "human", "gpt")}]),
    "taskmaster.JSON": json.dumps([{"utterances": messages("speaker", "text", "USER", "ASSISTANT")}], indent=1),
    "topical.json": json.dumps({"t_1": {"content": messages("agent", "message", "agent_1", "agent_2")}}),
    "older.json": json.dumps([{"dialogue_id": "1", "turns": messages("speaker", "utterance", "USER", "SYSTEM")}]),
    "sorted.csv": table(["Conversation ID", "Turn", "Speaker", "Text"], ROWS[::-1], delimiter=";"),
    "merged.tsv": table(
        ["dialogue", "n", "role", "message"], [ROWS[0], *(("", *r[1:]) for r in ROWS[1:])], delimiter="\t"
    ),
    "rows.jsonl": "\n".join(json.dumps({"chatId": 1, **message}) for message in CHAT),
    "pairs.csv": table(["id", "question", "answer"], [(1, *SAID[:2]), (1, *SAID[2:])]),
}


class HummingVoice:
    sample_rate, sound, said = 8000, babble(0.2), []

    def __init__(self, *_):
        pass

    def say(self, text, *_):
        self.said.append(text)
        return self.sound


@pytest.fixture
def voice(monkeypatch):
    monkeypatch.setattr(studio, "SeededVoice", HummingVoice)
    monkeypatch.setattr(HummingVoice, "said", [])
    return HummingVoice


def orders(path, numbers):
    chats = (messages("role", "content", "user", "assistant", [f"{n} teas", "Sure"]) for n in numbers)
    return put(path, "".join(json.dumps({"messages": chat}) + "\n" for chat in chats))


def heard(prepared):
    return [(each.custom["role"], each.text) for each in prepared.utterances]


def users_by_set(prepared):
    sets = {}
    for each in prepared.utterances[::2]:
        sets.setdefault(each.custom["set"], {})[each.text] = each.speaker
    return sets


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_dialogue(prepare, voice, tmp_path, name):
    prepared = prepare("dialogues", put(tmp_path / name, FILES[name]))
    assert heard(prepared) == HEARD
    assert len({each.conversation for each in prepared.utterances}) == 1
    assert not prepared.report["warnings"] and not prepared.report["dropped"]


def test_piper_says_each_side_on_its_channel_and_all_is_marked_as_synthetic(prepare, tmp_path):
    prepared = prepare("dialogues", put(tmp_path / "a.jsonl", json.dumps(CHAT[2:])), dialogues={"voices": ["ljspeech"]})
    [path] = (prepared.folder / "audio").iterdir()
    samples, rate = soundfile.read(path)
    assert json.loads(soundfile.SoundFile(path).comment)["synthetic"]
    for each, channel in zip(prepared.utterances, (0, 1), strict=True):
        levels = samples[round(each.start * rate) : round(each.end * rate)].std(axis=0)
        assert each.custom["synthetic"] and each.channel == channel
        assert levels[channel] > 0.05 and levels[1 - channel] == 0
    assert prepared.utterances[1].duration > 1.2  # the price is read out


def test_test_voices_are_heard_nowhere_else_and_more_dialogues_change_none(prepare, voice, tmp_path):
    before = prepare("dialogues", orders(tmp_path / "a.jsonl", range(40)))
    sets, said = users_by_set(before), len(voice.said)
    voices = {name: {speaker.partition("-")[0] for speaker in users.values()} for name, users in sets.items()}
    assert voices["test"] == {"cori"} and voices["train"] == {"john", "ljspeech"} >= voices["dev"]
    assert len({*sets["train"].values()}) > 12
    assert len({each.custom["conditions"]["snr"] for each in before.utterances[::2]}) > 30
    after = users_by_set(prepare("dialogues", orders(tmp_path / "a.jsonl", range(41, -1, -1)), before.folder))
    assert all(users.items() <= after[name].items() for name, users in sets.items())
    assert len(voice.said) == said + 4


def test_copies_of_a_dialogue_are_in_one_set(prepare, voice, tmp_path):
    chats = (
        messages("role", "content", "user", "assistant", [f"{n % 3} teas" + "!" * (n % 2), "Sure"]) for n in range(24)
    )
    path = put(tmp_path / "a.json", json.dumps([{"id": n % 20, "messages": chat} for n, chat in enumerate(chats)]))
    users = prepare("dialogues", path).utterances[::2]
    assert len(users) == 24
    assert sorted(name for _, name in {(each.text[0], each.custom["set"]) for each in users}) == [
        "dev",
        "test",
        "train",
    ]


def test_only_training_dialogues_are_kept_unspoken(prepare, voice, tmp_path):
    path = orders(tmp_path / "a.jsonl", range(30))
    sets = users_by_set(prepare("dialogues", path))
    limited = prepare("dialogues", path, dialogues={"most": {"train": 3, "dev": 1, "test": 1}})
    spoken = users_by_set(limited)
    assert {name: len(users) for name, users in spoken.items()} == {"train": 3, "dev": 1, "test": 1}
    unspoken = {record["turns"][0][1] for record in read_manifest(limited.folder / UNSPOKEN)}
    assert unspoken == sets["train"].keys() - spoken["train"].keys()


def test_replies_after_an_order_need_its_drink(prepare, voice, tmp_path):
    said = messages("speaker", "text", "user", "assistant")
    said[2]["annotations"] = [{"name": "request", "value": '{"menu_item_id": "flat-white-12","quantity": "1"}'}]
    prepared = prepare("dialogues", put(tmp_path / "a.json", json.dumps([{"utterances": said}])))
    assert [each.custom.get("needed_word") for each in prepared.utterances] == [None, None, None, "flat white"]


def test_speakers_who_could_be_either_are_warned_of_until_the_agent_is_named(prepare, voice, tmp_path):
    path = put(tmp_path / "a.jsonl", json.dumps(messages("speaker", "text", "Kim", "Lee")))
    assert "agent_names" in prepare("dialogues", path).report["warnings"][0]["detail"]
    named = prepare("dialogues", path, dialogues={"agent_names": ["kim"]})
    assert [role for role, _ in heard(named)] == ["agent", "user"] * 2 and not named.report["warnings"]


@pytest.mark.parametrize("text", ["very " * 151, "x" * 2000, "👍", ""], ids=["words", "letters", "emoji", "empty"])
def test_a_dialogue_ends_before_a_message_that_cannot_be_said(prepare, voice, tmp_path, text):
    chat = messages("role", "content", "user", "assistant", [*SAID[:2], text, "Sure"])
    prepared = prepare("dialogues", put(tmp_path / "a.jsonl", json.dumps(chat)))
    assert heard(prepared) == HEARD[:2] and [*prepared.report["dropped_by_reason"].values()] == [2]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", FILES["chat.jsonl"] + '\n{"messages": [\n', "a.jsonl:2: unreadable transcript (not valid JSON"),
        ("a.jsonl", '{"text": "Hello"}', 'expected a list such as "messages"'),
        ("a.jsonl", json.dumps(CHAT[:1]), "no reply to a user"),
        ("a.jsonl", "", "it is empty"),
        ("a.json", json.dumps([*CHAT, {"role": "Kim", "content": "Hi"}]), "its speakers are user, assistant, kim"),
        ("a.csv", "speaker,text\nuser,Hi\nagent,Hello\n", "has no column conversation"),
        ("a.csv", "id,speaker,text\n1,user,Hi\n2,agent,Hello\n", "no reply to a user"),
        ("a.csv", "one,two\n1,2\n", "it needs conversation, role, text"),
        ("a.txt", "Hi", "files that end in .jsonl"),
    ],
)
def test_bad_input_is_refused_with_its_cause_before_anything_is_spoken(prepare, voice, tmp_path, name, text, cause):
    prepared = prepare("dialogues", put(tmp_path / name, text))
    assert prepared.status == 1 and cause in prepared.log and not voice.said


def test_a_test_voice_cannot_be_heard_in_training(prepare, tmp_path):
    assert "john is a test voice" in prepare("dialogues", tmp_path, dialogues={"test_voices": ["john"]}).log


@pytest.mark.parametrize("factor", [0.85, 1.2])
def test_formants_move_and_the_pitch_stays(factor):
    times, harmonics = np.arange(RATE) / RATE, np.arange(150, 9000, 150)
    weights = 0.05 + np.exp(-(((harmonics - 2000) / 500) ** 2))
    vowel = (weights @ np.sin(2 * np.pi * harmonics[:, None] * times)).astype(np.float32)
    power = np.abs(np.fft.rfft(acoustics.with_formants(vowel, factor))) ** 2
    assert power.argmax() == pytest.approx(2000 * factor, abs=150)
    assert power[harmonics].sum() > 0.9 * power.sum()


def test_rooms_and_noise_are_as_strong_as_asked():
    rng, click = np.random.default_rng(0), np.eye(1, RATE, dtype=np.float32)[0]
    early, late = acoustics.in_room(click, 0.6, rng)[1:][: RATE * 6 // 10].reshape(2, -1).std(axis=1)
    assert 20 * np.log10(early / late) == pytest.approx(30, abs=2)
    assert np.allclose(acoustics.in_room(click, 0, rng), click, atol=1e-6)
    noise = acoustics.with_noise(click, 12, rng) - click
    assert 20 * np.log10(click.std() / noise.std()) == pytest.approx(12, abs=0.1)
