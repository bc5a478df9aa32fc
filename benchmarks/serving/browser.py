"""The demo in Chromium with a fake microphone: three turns hands-free, and then interruptions."""

import base64
import io
import shutil
from pathlib import Path

import soundfile
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.serving.server import TURNS, Server

FAKE_MICROPHONE = Path(__file__).with_name("fake_microphone.js")
LONG_REPLY = (
    "Paris has been the capital of France for over a thousand years, and its museums, bridges and gardens "
    "draw some thirty million visitors every year."
)
INTERRUPT_AFTER = (1, 2, 3, 4, 5)  # seconds of the reply
PATIENCE = 300_000  # ms


def measure(server: Server, picture: Path | None) -> None:
    questions, interruption = list(map(server.say, TURNS)), _from_its_onset(server.say("Wait, stop."))
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 740}, bypass_csp=True)  # to fetch what it played
        page.set_default_timeout(PATIENCE)
        page.add_init_script(path=FAKE_MICROPHONE)
        page.goto(server.url)
        page.get_by_role("button", name="Start talking").click()
        for number, question in enumerate(questions):
            expect(page.locator("#status")).to_contain_text("Listening")
            _say(page, question)
            expect(turn := page.locator(".turn").nth(number)).to_have_attribute("data-state", "done")
            print(turn.locator(".transcript, .reply, .progress").all_text_contents(), flush=True)
        if picture:
            page.screenshot(path=picture)
        for seconds in INTERRUPT_AFTER:
            _interrupt(page, server, interruption, seconds)


def _interrupt(page: Page, server: Server, interruption: bytes, seconds: float) -> None:
    """The third turn is run again with a long reply."""
    (turn := page.locator(".turn").nth(2)).get_by_role("button", name="Edit", exact=True).click()
    turn.get_by_role("textbox", name="Reply").fill(LONG_REPLY)
    page.evaluate("fake.soundAt = 0")
    turn.get_by_role("button", name="Run with these edits").click()
    page.wait_for_function("fake.soundAt > 0")
    page.wait_for_timeout(1000 * seconds)
    _say(page, interruption)
    delay = page.evaluate("fake.soundAt - fake.saidAt")
    expect(turn).to_have_attribute("data-state", "interrupted")
    page.locator(".turn").last.get_by_role("button", name="Stop").click()
    played = turn.locator(".answer").evaluate("async (audio) => [...await (await fetch(audio.src)).bytes()]")
    kept, heard = turn.locator(".reply").text_content(), server.transcribe(bytes(played))
    print(f"Interrupted at {seconds} s, silent after {delay:.0f} ms; kept {kept!r}; played {heard!r}", flush=True)


def _say(page: Page, wav: bytes) -> None:
    page.evaluate("sound => fake.say(sound)", base64.b64encode(wav).decode())


def _from_its_onset(wav: bytes) -> bytes:
    samples, rate = soundfile.read(io.BytesIO(wav))
    soundfile.write(cut := io.BytesIO(), samples[(abs(samples) > 0.01).argmax() :], rate, format="WAV")
    return cut.getvalue()
