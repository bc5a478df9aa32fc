"""The demo in a real browser."""

import io
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import soundfile
from playwright.sync_api import expect

from espnet_cot.cli.main import main
from tests.invented import babble, put
from tests.tiny_model import MARKUP

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def demo(talker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    clip = put(folder / "my clip.wav", babble(1), 8000)
    flags = [f"--model={talker}", f"--port={port}", f"--examples={clip}", f"--voices={clip}"]
    (temporary := folder / "tmp").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "espnet_cot", "demo", *flags],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary), "HF_HUB_OFFLINE": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as server:
        try:
            assert any(line.startswith("Open http://127.0.0.1") for line in server.stderr)
            yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate(timeout=60)
    assert not list(temporary.rglob("*.wav"))


def upload(page, path):
    page.locator("#question input[type=file]").set_input_files(path)
    expect(page.locator("#question").get_by_label("Play", exact=True)).to_be_visible()


def press(page, name):
    """And wait for the turn's end."""
    before = page.evaluate("window.replyPlayer?.id ?? null")
    page.get_by_role("button", name=name).click()
    page.wait_for_function("before => (window.replyPlayer?.id ?? null) !== before", arg=before)
    page.wait_for_function("[...document.querySelectorAll('textarea')].some(box => box.value.includes('first audio'))")


def test_a_visitor_uploads_hears_the_reply_and_corrects_the_transcript(demo, browser_page, tmp_path):
    page, (address, server), hosts = browser_page, demo, set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(address)
    upload(page, put(tmp_path / "question.flac", babble(1, 44_100, seed=1), 44_100))
    press(page, "Send")
    reply, memory = page.get_by_label("Reply", exact=True).input_value(), page.get_by_label("What it remembers")
    assert reply and memory.input_value().endswith(f"agent: {reply}")
    link = page.locator("#answer a[download]").get_attribute("href")
    samples, rate = soundfile.read(io.BytesIO(page.request.get(link).body()))
    assert len(samples) == 1.2 * rate and np.abs(samples).max() > 0
    page.wait_for_function("replyPlayer.sources.length == 5")
    assert page.evaluate("replyPlayer.sources.reduce((sum, source) => sum + source.buffer.length, 0)") == len(samples)

    page.get_by_label("Transcript", exact=True).fill(MARKUP)
    page.get_by_label("my clip").check()
    press(page, "Run again from this transcript")
    assert memory.input_value().startswith(f"user: {MARKUP}\nagent: ")
    assert page.locator("img[src=x]").count() == 0 and page.evaluate("window.hit") is None

    other = page.context.browser.new_page()
    other.goto(address)
    other.get_by_role("button", name="Run again from this reply").click()
    expect(other.get_by_label("Status")).to_have_value("there is no turn to run again yet")
    other.get_by_role("button", name="my clip").click()
    expect(other.locator("#question").get_by_label("Play", exact=True)).to_be_visible()
    press(other, "Send")
    assert other.get_by_label("What it remembers").input_value().count("user: ") == 1

    page.get_by_role("button", name="New conversation").click()
    expect(memory).to_have_value("")
    assert hosts - {None} == {"127.0.0.1"}
    assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}


def test_a_long_upload_is_refused_by_its_own_name(demo, browser_page, tmp_path):
    browser_page.goto(demo[0])
    upload(browser_page, put(tmp_path / "long.wav", babble(31), 8000))
    browser_page.get_by_role("button", name="Send").click()
    message = "long.wav: longer than 30 s, the limit for one input; cut it shorter"
    expect(browser_page.get_by_label("Status")).to_have_value(message)


def test_a_bad_voice_file_is_told_at_the_start(talker, capsys):
    assert main(["demo", f"--model={talker}", "--voices", "missing.wav"]) == 1
    assert "missing.wav: no such file" in capsys.readouterr().err
