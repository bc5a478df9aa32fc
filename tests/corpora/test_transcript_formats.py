"""One invented call, as each service and tool would save it."""

import json

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.corpora.formats.entries import Entry
from espnet_cot.corpora.formats.noise_tags import without_tags
from espnet_cot.corpora.formats.timed_words import whole_words
from tests.invented import put, two_sides

# Who, start, end and text. The first speaker is on the right.
TURNS = [
    (0, 0, 2, "Hello, how are you?"),
    (1, 2.5, 4.5, "It costs 25 dollars."),
    (0, 5.5, 7.5, "That is fine, thanks."),
]
STEREO = two_sides([(1 - who, start, end) for who, start, end, _ in TURNS], 9)


def words(turn, make):
    who, start, _, text = turn
    return [make(who, start + n / 2, start + n / 2 + 0.5, word) for n, word in enumerate(text.split())]


def all_words(make, of=(0, 1)):
    return [word for turn in TURNS if turn[0] in of for word in words(turn, make)]


def turns(make, word=None, key="words"):
    return [make(*turn) | ({key: words(turn, word)} if word else {}) for turn in TURNS]


def with_marks(word, mark, of=(0, 1)):
    """Each punctuation mark is an item of its own."""

    def items(who, start, end, text):
        return [word(who, start, end, bare := text.rstrip(".,?")), *map(mark, text[len(bare) :])]

    return [item for each in all_words(items, of) for item in each]


def segment(who, start, end, text):
    return {"start": start, "end": end, "text": f" {text}"}


def named(who, start, end, text):
    return segment(who, start, end, text) | {"speaker": "AB"[who]}


def word(who, start, end, text):
    return {"word": text, "start": start, "end": end}


def bare_word(who, start, end, text):
    return word(who, start, end, text.strip(".,?").lower())


def whisperx(who, start, end, text):
    return {"word": text} if text.isdecimal() else word(who, start, end, text) | {"speaker": f"SPEAKER_0{who}"}


def assembly(who, start, end, text):
    return named(who, int(1000 * start), int(1000 * end), text)


def deepgram(who, start, end, text):
    return bare_word(who, start, end, text) | {"punctuated_word": text, "speaker": 0}


def amazon(who, start, end, text):
    return {"start_time": str(start), "end_time": str(end), "alternatives": [{"content": text}]}


def amazon_items(of=(0, 1)):
    return with_marks(amazon, lambda mark: {"type": "punctuation", "alternatives": [{"content": mark}]}, of)


def google(who, start, end, text):
    return {"startTime": f"{start}s", "endTime": {"seconds": str(int(end)), "nanos": int(end % 1 * 1e9)}, "word": text}


def google_2(who, start, end, text):
    return {"endOffset": f"{end}s", "word": text, "speakerLabel": str(who)} | (
        {"startOffset": f"{start}s"} if start else {}
    )


def azure(who, start, end, text):
    return {"offset": f"PT{start}S", "offsetInTicks": start * 1e7, "durationInTicks": (end - start) * 1e7}


def eleven(who, start, end, text):
    return {"text": text, "start": start, "end": end, "type": "word", "speaker_id": f"speaker_{who}"}


def rev(turn):
    made = words(turn, lambda _, start, end, text: {"type": "text", "value": text, "ts": start, "end_ts": end})
    return {"speaker": turn[0], "elements": [item for each in made for item in (each, {"type": "punct", "value": " "})]}


ASSEMBLY = {"audio_url": "c.wav", "confidence": 0.9, "words": all_words(assembly)}
GOOGLE = [{"alternatives": [{"transcript": turn[3], "words": words(turn, google)}]} for turn in TURNS]
TEXT = " ".join(turn[3] for turn in TURNS)
NAMED = {
    "WhisperX": {"segments": [segment(0, 0, 7.5, TEXT) | {"speaker": "SPEAKER_00", "words": all_words(whisperx)}]},
    "OpenAI, diarised": {"text": TEXT, "segments": turns(named)},
    "AssemblyAI": ASSEMBLY | {"utterances": turns(assembly, assembly)},
    "AssemblyAI, words": ASSEMBLY | {"utterances": None},
    "milliseconds": turns(assembly),
    "named milliseconds": turns(
        lambda who, a, b, text: {"spk": who, "startMs": a * 1e3, "end_ms": b * 1e3, "Text": text}
    ),
    "Amazon, older": {
        "results": {
            "items": amazon_items(),
            "speaker_labels": {
                "segments": turns(lambda who, *rest: amazon(who, *rest) | {"speaker_label": f"spk_{who}"})
            },
        }
    },
    "Google v1, diarised": {
        "response": {
            "results": [
                *GOOGLE,
                {
                    "alternatives": [
                        {"words": all_words(lambda who, *rest: google(who, *rest) | {"speakerTag": who + 1})}
                    ]
                },
            ]
        }
    },
    "Google v2, a batch": {
        "results": {"gs://b/c.wav": {"transcript": {"results": [{"alternatives": [{"words": all_words(google_2)}]}]}}}
    },
    "Azure, batch": {
        "recognizedPhrases": turns(
            lambda *turn: azure(*turn) | {"speaker": turn[0] + 1, "channel": 0, "nBest": [{"display": turn[3]}]}
        )
    },
    "Azure, fast": {
        "phrases": turns(
            lambda who, start, end, text: {
                "speaker": who,
                "offsetMilliseconds": int(start * 1000),
                "durationMilliseconds": 2000,
                "text": text,
            }
        )
    },
    "ElevenLabs": {
        "text": TEXT,
        "words": [*all_words(eleven), eleven(0, 7.5, 8, "(a door)") | {"type": "audio_event"}],
    },
    "Rev": {"monologues": list(map(rev, TURNS))},
    "Speechmatics": {
        "results": all_words(
            lambda who, a, b, text: amazon(who, a, b, "") | {"alternatives": [{"content": text, "speaker": f"S{who}"}]}
        )
    },
    "Moshi": {"alignments": all_words(lambda who, start, end, text: [text, [start, end], f"SPEAKER_{who}"])},
    "Amazon, by channel": {
        "results": {
            "channel_labels": {
                "channels": [{"channel_label": f"ch_{c}", "items": amazon_items([1 - c])} for c in (0, 1)]
            }
        }
    },
    "Deepgram, by channel": {
        "results": {"channels": [{"alternatives": [{"words": all_words(deepgram, [1 - c])}]} for c in (0, 1)]}
    },
    "ElevenLabs, by channel": {"transcripts": [{"words": all_words(eleven, [1 - c])} for c in (0, 1)]},
    "Google, by channel": {
        "results": [each | {"channelTag": 2 - turn[0]} for each, turn in zip(GOOGLE, TURNS, strict=True)]
    },
    "two copies of one mix": {"transcripts": [{"words": all_words(eleven)}] * 2},
}
NAMELESS = {
    "Whisper": {"segments": turns(segment)},
    "faster-whisper": [segment(0, 0, 7.5, TEXT) | {"words": all_words(lambda *w: word(*w[:3], f" {w[3]}"))}],
    "OpenAI, verbose": {"segments": [segment(0, 0, 7.5, TEXT)], "words": all_words(bare_word)},
    "whisper.cpp": {
        "transcription": turns(
            lambda _, a, b, text: {"offsets": {"from": a * 1e3, "to": b * 1e3}, "text": text, "speaker": "?"}
        )
    },
    "Transformers": {
        "text": TEXT,
        "chunks": turns(lambda _, start, end, text: {"timestamp": [start, end], "text": text}),
    },
    "Deepgram": {"results": {"channels": [{"alternatives": [{"words": all_words(deepgram)}]}]}},
    "Google": {"results": GOOGLE},
}


def lines(form, head=""):
    return head + "".join(
        form.format(n=n, name=("Ann Lee", "bob")[who], who=who, a=start, b=end, s=int(start), text=text)
        for n, (who, start, end, text) in enumerate(TURNS, 1)
    )


CUE = "00:00:0{a:.3f} --> 00:00:0{b:.3f}\n"
FILES = {
    "Teams.vtt": lines("\n5f-3c/{n}-0\n" + CUE + "<v {name}>{text}</v>\n", "WEBVTT\n\nNOTE made\nup\n").replace(
        "are ", "are\n"
    ),
    "Zoom.VTT": lines("\r\n{n}\r\n" + CUE + "{name}: {text}\r\n", "\ufeffWEBVTT\r\n"),
    "short.vtt": lines(
        "\n00:0{a:.3f} --> 00:0{b:.3f} align:start\n[Speaker {who}]\n<i>{text}</i>\n\nNOTE a\n", "WEBVTT\n"
    ),
    "whisper-cpp.srt": lines("{n}\n" + CUE + "(speaker {who}) {text}\n\n"),
    "two cues to a sentence.srt": lines("{n}\n" + CUE + "[SPEAKER_0{who}]: {text}\n\n").replace(
        "04.500\n[SPEAKER_01]: It costs", "03.000\n[SPEAKER_01]: It costs\n\n9\n00:00:03.000 --> 00:00:04.500\n"
    ),
    "rows.csv": lines('{name};{a};{b};"{text}"\n', "Speaker name;Start time;End time;Transcript\n"),
    "lines.JSONL": "\n".join(map(json.dumps, turns(named))),
    "Rev.txt": lines("Speaker {who} (00:0{s}):\n{text}\n\n", "A call\n\n"),
    "Rev AI.txt": lines("Speaker {who}    00:00:0{s}    {text}\n"),
    "Otter.txt": lines("{name}  0:0{s}\n{text}\n\n"),
    "stamped.txt": lines("[00:00:0{s}] {name}: {text}\n"),
    **{f"{name}.json": json.dumps(document) for name, document in NAMED.items()},
}
NAMELESS_FILES = {
    "plain.srt": lines("{n}\n" + CUE + "{text}\n\n"),
    "Whisper.tsv": "start\tend\ttext\n"
    + "".join(f"{a * 1000:.0f}\t{b * 1000:.0f}\t{text}\n" for _, a, b, text in TURNS),
    "Whisper.txt": lines("[00:0{a:.3f} --> 00:0{b:.3f}]  {text}\n"),
    **{f"{name}.json": json.dumps(document) for name, document in NAMELESS.items()},
}
CASES = [(name, "stereo") for name in FILES | NAMELESS_FILES] + [(name, "mono") for name in FILES]


def assert_is_the_call(prepared, channels, tolerance=0.0):
    found = prepared.utterances
    assert [(each.channel, each.text) for each in found] == [
        (c, turn[3]) for c, turn in zip(channels, TURNS, strict=True)
    ]
    assert np.allclose([(each.start, each.end) for each in found], [turn[1:3] for turn in TURNS], 0, tolerance + 1e-6)
    assert found[0].speaker == found[2].speaker != found[1].speaker
    assert prepared.report["warnings"] == []


@pytest.mark.parametrize(("name", "layout"), CASES)
def test_every_format_gives_the_same_call(tmp_path, prepare, name, layout):
    put(tmp_path / "c.wav", STEREO if layout == "stereo" else STEREO.sum(axis=1))
    put(tmp_path / f"c.{name.rpartition('.')[2]}", (FILES | NAMELESS_FILES)[name])
    channels, is_rough = [1, 0, 1] if layout == "stereo" else [0, 0, 0], name in FILES and name.endswith(".txt")
    assert_is_the_call(prepare("calls", tmp_path, transcriber=None), channels, 0.25 * is_rough)


def test_a_colon_in_a_caption_is_no_speaker(tmp_path, prepare):
    put(tmp_path / "c.wav", STEREO)
    put(tmp_path / "c.srt", NAMELESS_FILES["plain.srt"].replace("costs", "Costs:"))
    assert prepare("calls", tmp_path).rows[1][2:] == ("c-A", 2.5, 4.5, "It Costs: 25 dollars.")


def grid(**tiers):
    """Praat's short form."""
    text = "".join(
        f'"IntervalTier"\n"{name}"\n0\n9\n{len(rows)}\n' + "".join(f'{a}\n{b}\n"{text}"\n' for _, a, b, text in rows)
        for name, rows in tiers.items()
    )
    return f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n{len(tiers)}\n{text}'


@pytest.mark.parametrize(
    ("tiers", "warnings"),
    [
        ({"Notes": [(0, 8, 9, "ask again")], "ann": TURNS[::2], "bob": TURNS[1:2], "bob_gloss": TURNS[1:2]}, 0),
        ({"Prüfung": [(0, 1, 3, "ask")], "ann": TURNS[::2], "auf Deutsch": [(0, 0, 2, "Hallo")], "bob": TURNS[1:2]}, 2),
        ({"text": TURNS, "speaker": [(0, start, end, "AB"[who]) for who, start, end, _ in TURNS]}, 0),
        ({"words": [*all_words(lambda *each: each), (0, 8, 9, "sil")], "phones": [(0, 0, 1, "h")]}, 0),
    ],
)
def test_a_textgrid_s_other_tiers_are_no_speakers(tmp_path, prepare, tiers, warnings):
    put(tmp_path / "c.wav", STEREO)
    put(tmp_path / "c.TextGrid", grid(**tiers))
    prepared = prepare("calls", tmp_path, transcriber=None)
    assert [(1 - row[1], *row[3:]) for row in prepared.rows] == TURNS and len(prepared.report["warnings"]) == warnings


@pytest.mark.parametrize(
    ("name", "container", "codec", "rate"),
    [
        ("c.MKV", "matroska", "flac", 8000),
        ("c.mov", "mov", "aac", 8000),
        ("c.ulaw", "mulaw", "pcm_mulaw", 8000),
        ("c.al", "alaw", "pcm_alaw", 8000),
        ("c.sln16", "s16le", "pcm_s16le", 16_000),
        ("c.g722", "g722", "g722", 16_000),
        ("c.recording", "nut", "pcm_s16le", 11_025),
    ],
)
def test_any_audio_that_ffmpeg_reads(tmp_path, prepare, name, container, codec, rate):
    with av.open(tmp_path / name, "w", container) as file:
        stream = file.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(STEREO.sum(axis=1)[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    put(tmp_path / "c.txt", FILES["Rev.txt"])  # only the audio tells where its turns end
    assert_is_the_call(prepare("calls", tmp_path), [0, 0, 0], 0.35)


@pytest.mark.parametrize(("riff", "data"), [(36, 0), (0, 0), (2**32 - 1, 2**32 - 1)])
def test_a_streamed_wav_is_read_to_its_end(tmp_path, prepare, riff, data):
    wav = put(tmp_path / "c.wav", STEREO).read_bytes()
    put(tmp_path / "c.wav", wav[:4] + riff.to_bytes(4, "little") + wav[8:40] + data.to_bytes(4, "little") + wav[44:])
    put(tmp_path / "c.json", FILES["AssemblyAI.json"])
    assert_is_the_call(prepare("calls", tmp_path), [1, 0, 1])


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("[background noise] So, [inaudible 00:02], yes (coughs).", "So, yes."),
        ("{breath} <laugh> *sighs* ♪ a <UNSURE>b</UNSURE> (( )) (phone rings)", "a b"),
        ("the blue one (not red) is < 5 or > 6", "the blue one (not red) is < 5 or > 6"),
    ],
)
def test_noise_tags_go_and_words_stay(typed, said):
    assert without_tags(typed) == said


@given(st.lists(st.tuples(st.sampled_from(["a", "b.", "25"]), st.booleans(), st.booleans()), min_size=1, max_size=12))
def test_no_word_is_lost_or_moved_for_lack_of_a_time(said):
    tokens = [
        Entry("", None, n if has_start else np.nan, n + 0.5 if has_end else np.nan, text, is_word=True)
        for n, (text, has_start, has_end) in enumerate([*said, ("z", True, True)])
    ]
    whole = whole_words(tokens)
    assert " ".join(each.text for each in whole) == " ".join(each.text for each in tokens)
    assert all(0 <= each.start < each.end for each in whole)
