import gc

import av
import numpy as np
import psutil
import pytest
import soundfile

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import resample
from espnet_cot.data.clips import load_clip
from espnet_cot.data.ffmpeg import decode_file
from tests.invented import babble, put

RATE = 24_000
SPEECH = babble(1, RATE)
EXPECTED = load_clip((SPEECH, RATE), RATE, 30).samples


def assert_heard(audio, tolerance=0.01):
    samples = load_clip(audio, RATE, 30).samples
    assert abs(len(samples) - len(EXPECTED)) < RATE // 10
    assert np.std(samples[: RATE - 100] - EXPECTED[: RATE - 100]) < tolerance


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 8000, "ULAW"),
        ("a.wav", 44100, "PCM_24"),
        ("a.wav", 16000, "PCM_U8"),
        ("ä b.WAV", 48000, "FLOAT"),
        ("a.flac", 22050, "PCM_16"),
        ("a.aiff", 32000, "PCM_16"),
        ("a.ogg", 44100, "VORBIS"),
        ("a.mp3", 44100, "MPEG_LAYER_III"),
    ],
)
def test_any_usual_format_and_rate_gives_the_same_clip(tmp_path, name, rate, subtype):
    soundfile.write(tmp_path / name, resample(SPEECH, RATE, rate), rate, subtype)
    assert_heard(tmp_path / name)


def test_a_phone_s_voice_memo_is_read(tmp_path):
    with av.open(tmp_path / "memo.m4a", "w") as container:
        stream = container.add_stream("aac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(SPEECH[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    assert_heard(tmp_path / "memo.m4a", tolerance=0.03)


@pytest.mark.parametrize("gains", [(1, 1), (0, 1), (1, -0.99), (0.05,), (0, 0, 1, 0, 0, 0)])
def test_speech_is_found_on_any_channel_at_any_level(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", SPEECH[:, None] * np.array(gains), RATE)
    assert_heard(tmp_path / "a.wav")


@pytest.mark.parametrize(
    "array",
    [SPEECH.astype(float), (SPEECH * 32768).astype(np.int16), np.stack([SPEECH] * 2), np.stack([SPEECH] * 2, 1)],
)
def test_arrays_of_any_usual_type_and_shape(array):
    assert_heard((array, RATE))


def test_silence_at_the_ends_is_trimmed():
    assert len(load_clip((np.pad(SPEECH, 5 * RATE), RATE), RATE, 30).samples) < 1.4 * RATE


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.full(RATE, 0.2), SPEECH[:20]])
def test_silence_is_an_empty_clip(samples):
    assert len(load_clip((samples, RATE), RATE, 30).samples) == 0


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("not audio at all"), "cannot be read as audio"),
        (lambda path: soundfile.write(path, np.zeros(0), RATE), "holds no audio"),
        (lambda path: soundfile.write(path, babble(31), 8000), "longer than 30 s"),
        (lambda path: soundfile.write(path, np.full(RATE, np.nan), RATE, "FLOAT"), "not finite"),
    ],
)
def test_bad_audio_is_refused_by_name(tmp_path, write, message):
    write(tmp_path / "bad.wav")
    with pytest.raises(UserError, match=f"bad.wav: .*{message}"):
        load_clip(tmp_path / "bad.wav", RATE, 30)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", SPEECH, RATE)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UserError, match="cannot be read as audio"):
        load_clip("list.wav", RATE, 30)


def test_decoding_many_files_leaves_no_threads(tmp_path):
    path = put(tmp_path / "a.wav", babble(0.2))
    gc.disable()
    try:
        before = psutil.Process().num_threads()
        assert all(len(decode_file(path)[0]) for _ in range(20))
        assert psutil.Process().num_threads() < before + 5
    finally:
        gc.enable()
