"""The demo in a real browser."""

import base64
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.demo.app import demo_app
from espnet_cot.server.loading import engine_for
from tests.invented import babble, noise, put
from tests.serving import Gate, client_of, serving, wav
from tests.tiny_model import MARKUP

expect.set_options(timeout=60_000)

FAKE_MICROPHONE = Path(__file__).parents[2] / "benchmarks/serving/fake_microphone.js"
KEY = "sesame"


@pytest.fixture(scope="module")
def model(talker):
    return espnet_cot.load(talker, settings=["max_input_seconds=3"])


@pytest.fixture(autouse=True)
def speak_for(model, monkeypatch):
    """Replies are short, unless a test asks for more."""

    def speak_for(seconds):
        decode = model.settings.decode.model_copy(update={"max_speech_seconds": seconds})
        monkeypatch.setattr(model, "settings", model.settings.model_copy(update={"decode": decode}))

    speak_for(0.16)
    return speak_for


@pytest.fixture(scope="module")
def url(model, tmp_path_factory):
    clip = put(tmp_path_factory.mktemp("demo") / "my clip.wav", babble(0.6))
    engine = engine_for(model, [clip], {})
    with serving(engine, demo_app(engine, [clip]), KEY) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--use-fake-device-for-media-stream"])


@pytest.fixture
def visit(browser, url):
    pages, faults, hosts = [], [], set()

    def visit(*, fake_microphone=False, **options):
        pages.append(page := browser.new_page(http_credentials={"username": "any", "password": KEY}, **options))
        page.sent = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url.removeprefix("blob:")).hostname))
        page.on("request", lambda request: request.method == "POST" and page.sent.append(request.post_data_json))
        if fake_microphone:
            page.add_init_script(path=FAKE_MICROPHONE)
        page.goto(url)
        expect(page.locator("#status")).to_contain_text("Ready")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults and hosts <= {"127.0.0.1"}


def turn(page, number, state="done"):
    expect(item := page.locator(".turn").nth(number)).to_have_attribute("data-state", state)
    return item


def text_of(item, part):
    return item.locator(f".{part}").text_content()


def type_turn(page, text):
    page.get_by_label("Type a turn").fill(text)
    page.keyboard.press("Enter")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def say(page, samples):
    page.evaluate("sound => fake.say(sound)", base64.b64encode(wav(samples)).decode())


def listening(visit):
    press(page := visit(fake_microphone=True), "Start talking")
    expect(page.locator("#status")).to_contain_text("Listening")
    return page


def edit(item, field, text):
    press(item, "Edit")
    item.get_by_role("textbox", name=field).fill(text)
    press(item, "Run with these edits")


def test_three_turns_hands_free_and_another_visitor_sees_none_of_them(visit, talker):
    page, other, said = listening(visit), visit(), []
    expect(page.locator("h1")).to_contain_text(talker.name)
    expect(page.locator("#abilities")).to_contain_text("answers aloud. It remembers the last 8 turns")
    for number in range(3):
        say(page, babble(0.8, seed=number))
        said += [text_of(turn(page, number), "transcript"), text_of(turn(page, number), "reply")]
    assert all(said) and [message["content"] for message in page.sent[-1]["messages"][:-1]] == said[:4]
    expect(page.locator("audio:visible")).to_have_count(6)
    press(other, "my clip")
    turn(other, 0)
    assert other.locator(".turn").count() == len(other.sent[-1]["messages"]) == 1 and page.locator(".turn").count() == 3
    press(page, "New conversation")
    expect(page.locator(".turn")).to_have_count(0)


def test_speech_silences_a_reply_and_only_what_was_spoken_is_remembered(visit, speak_for):
    page = listening(visit)
    speak_for(4)
    type_turn(page, "red train")
    whole = text_of(turn(page, 0), "reply")
    press(turn(page, 0), "Run again")  # the same reply, which is now known
    page.wait_for_function("document.querySelector('.turn').dataset.state == 'playing'")
    speak_for(0.16)
    page.wait_for_timeout(300)
    say(page, babble(0.8))
    assert page.evaluate("fake.soundAt > 0 && performance.now() - fake.soundAt > 100")  # before the user has finished
    turn(page, 1)
    spoken = text_of(turn(page, 0, "interrupted"), "reply")
    assert whole.startswith(spoken) and len(spoken) < len(whole)
    assert [each["content"] for each in page.sent[-1]["messages"][:-1]] == ["red train", spoken][: 1 + bool(spoken)]


def test_a_noise_only_pauses_a_reply(visit, speak_for):
    page = listening(visit)
    speak_for(1.6)
    type_turn(page, "red train")
    say(page, noise("white", 0.4, 8000, rms=0.1))
    turn(page, 0)
    assert len(page.sent) == 2 and page.locator(".turn").count() == 1


def test_a_turn_sent_during_another_interrupts_it_visibly_and_neither_is_dropped(visit, model, monkeypatch):
    page = visit()
    with Gate(monkeypatch, model, "hear"):
        press(page, "my clip")
        expect(page.locator("#status")).to_contain_text("Hearing… A new turn interrupts it.")
        type_turn(page, "green table")
        expect(page.locator(".progress")).to_have_text(["Paused for your next turn", "Waiting for the model…"])
    assert text_of(turn(page, 1), "reply") and "Interrupted" in text_of(turn(page, 0, "interrupted"), "progress")
    assert [message["role"] for message in page.sent[-1]["messages"]] == ["user", "user"]


def test_a_second_reply_plays_from_its_start(visit):
    type_turn(page := visit(), "red")
    turn(page, 0).locator(".answer").evaluate("audio => { audio.currentTime = 0.1 }")
    type_turn(page, "green")
    assert turn(page, 1).locator(".answer").evaluate("audio => audio.currentTime") == 0
    edit(turn(page, 0), "Transcript", "blue")
    assert turn(page, 0).locator(".answer").evaluate("audio => audio.currentTime") == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"words", "<b>.wav: cannot be read as audio"), (wav(babble(4)), "<b>.wav: longer than 3 s")],
    ids=["no audio", "too long"],
)
def test_a_bad_file_is_an_error_in_a_turn_of_its_own_with_no_answer(visit, content, message):
    type_turn(page := visit(), "red")
    timing = turn(page, 0).locator(".progress")
    page.locator("#upload").set_input_files({"name": "<b>.wav", "mimeType": "audio/wav", "buffer": content})
    expect(error := turn(page, 1, "failed").get_by_role("alert")).to_contain_text(message)
    expect(turn(page, 1, "failed").locator(".agent")).to_be_hidden()
    assert len({each.evaluate("element => getComputedStyle(element).color") for each in (error, timing)}) == 2


@pytest.mark.parametrize(("name", "codec"), [("memo.webm", "libopus"), ("memo.mp4", "aac")])
def test_webm_and_mp4_are_taken(visit, tmp_path, name, codec):
    frame = av.AudioFrame.from_ndarray(babble(0.8, 48_000)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = 48_000, 0
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 48_000, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with (page := visit()).expect_file_chooser() as chooser:
        press(page, "Upload")
    assert chooser.value.element.get_attribute("accept") is None
    chooser.value.set_files(tmp_path / name)
    assert text_of(turn(page, 0), "reply")


def test_any_turn_is_edited_and_run_again_with_an_ordinary_sentence_or_markup_as_text(visit):
    press(page := visit(), "my clip")
    transcript = text_of(turn(page, 0), "transcript")
    type_turn(page, "green")
    turn(page, 1)
    edit(turn(page, 0), "Transcript", MARKUP)
    assert text_of(turn(page, 0), "transcript") == MARKUP != transcript and len(page.sent[-1]["messages"]) == 1
    assert page.locator("img").count() == 0 and page.evaluate("window.hit") is None
    edit(turn(page, 1), "Reply", "It\u2019s a green train, Peter. OK?")
    assert text_of(turn(page, 1), "reply") == "its a green train peter. o"
    assert "never saw them in training: K" in text_of(turn(page, 1), "notes")
    expect(turn(page, 1).locator(".answer")).to_be_visible()


def test_a_denied_microphone_says_what_to_do(visit):
    press(page := visit(permissions=[]), "Start talking")
    expect(page.locator("#notice")).to_contain_text("allow the microphone, and try again. You can still upload")
    expect(page.get_by_role("button", name="Start talking")).to_be_visible()


def test_a_recording_stops_at_the_limit_and_is_sent(visit):
    """On the browser's own fake device."""
    (page := visit(permissions=["microphone"])).get_by_role("button", name="Hold to talk").hover()
    page.mouse.down()
    expect(page.locator("#notice")).to_have_text("A turn can last 3 s, so this one was ended and sent.")
    page.wait_for_function("document.querySelector('.question').duration > 2.9")
    assert page.locator(".question").evaluate("audio => audio.duration") <= 3
    expect(page.get_by_role("button", name="Hold to talk")).to_be_visible()


def test_push_to_talk_sends_on_release_in_the_visitor_s_own_voice(visit):
    press(page := visit(fake_microphone=True), "Settings")
    page.get_by_label("Voice").select_option(label="My own")
    press(page, "Done")
    page.get_by_role("button", name="Hold to talk").hover()
    page.mouse.down()
    expect(page.locator("#status")).to_contain_text("Hearing you")
    say(page, babble(0.8))
    assert not page.sent
    page.mouse.up()
    assert text_of(turn(page, 0), "reply") and page.sent[0]["audio"]["voice"] == "caller"


def test_on_a_phone_in_the_dark_the_answer_and_the_controls_are_on_the_screen(visit):
    page = visit(viewport={"width": 360, "height": 640}, is_mobile=True, color_scheme="dark")
    for number in range(3):
        type_turn(page, "red" * 20)
        expect(turn(page, number).locator(".agent")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("footer")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("[...document.querySelectorAll('body, body > *')].every(box => box.scrollWidth <= 360)")
    assert max(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor")))) < 50


def test_a_cut_network_loses_nothing_and_nor_does_a_reload(visit):
    type_turn(page := visit(), "red")
    reply = text_of(turn(page, 0), "reply")
    page.context.set_offline(True)
    type_turn(page, "green")
    assert "connection was lost" in text_of(turn(page, 1, "failed"), "error")
    page.context.set_offline(False)
    assert text_of(turn(page, 1), "reply") and page.sent[-1]["messages"][1]["content"] == reply
    page.reload()
    assert text_of(turn(page, 0), "reply") == reply and text_of(turn(page, 1), "transcript") == "green"


def test_a_bad_setting_is_told_by_its_label(visit):
    press(page := visit(), "Settings")
    for label, bad, good, message in (
        ("Seed", "", "5", "Seed must be a whole number from 0 to 999999999."),
        ("Reply top-p", "7", "0.5", "Reply top-p must be a number from 0 to 1."),
    ):
        page.get_by_label(label).fill(bad)
        press(page, "Done")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(message)
        page.get_by_label(label).fill(good)
    press(page, "Done")
    type_turn(page, "red")
    assert turn(page, 0) and (page.sent[0]["seed"], page.sent[0]["top_p"]) == (5, 0.5)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
def test_uploads_leave_no_threads_and_a_signal_leaves_no_recording(talker, tmp_path, stop):
    command = [sys.executable, "-m", "espnet_cot", "demo", f"--model={talker}", "--port=0"]
    environment = os.environ | {"TMPDIR": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    del environment["ORT_DISABLE_TELEMETRY"]  # its telemetry would leave a file, unless the command turns it off
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, cwd=tmp_path) as demo:
        try:
            url = next(found[1] for line in demo.stderr if (found := re.match(r"Open (\S+)", line)))
            recording = wav(np.pad(babble(0.5, 48_000), (0, 11 * 48_000)), 48_000)
            client = client_of(url)
            assert client.audio.transcriptions.create(model="any", file=recording).text
            assert {each.laddr.ip for each in psutil.Process(demo.pid).net_connections()} == {"127.0.0.1"}
            threads = psutil.Process(demo.pid).num_threads()
            for _ in range(150):  # each decoding leaves threads to the garbage collector
                client.audio.transcriptions.create(model="any", file=wav(np.zeros(800)))
            assert psutil.Process(demo.pid).num_threads() < threads + 60 * min(os.cpu_count(), 16)
            demo.send_signal(stop)
            demo.wait(60)
        finally:
            demo.kill()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_it_runs_base_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(espnet_cot, "load", lambda name, **_: sys.exit(name))
    with pytest.raises(SystemExit, match="base"):
        main(["demo", "--port=0"])


def test_a_bad_voice_file_is_told_at_the_start(talker, capsys):
    assert main(["demo", f"--model={talker}", "--port=0", "--voices", "missing.wav"]) == 1
    assert "missing.wav: no such file" in capsys.readouterr().err
