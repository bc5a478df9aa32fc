"""The report in a browser, on a phone and on a desktop."""

import re

import pytest
from playwright.sync_api import expect

from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.reporting.layout import DIALOGUE, Originals
from espnet_cot.reporting.page import Page
from espnet_cot.reporting.results import About, Results, Scored
from espnet_cot.scoring.metrics import TextMetrics
from tests.invented import WORDS, babble, put, utterance
from tests.tiny_recipe import run_stages

SIZE, LISTED, SUPPLIED = 20, 5, 12
RAW_ERROR = "acme/speaker: not a model folder, nor a Hugging Face model within reach (403 Client Error. Request ID: 7f)"
LONG_NAME = "a_variant_with_a_very_long_name_that_has_no_place_to_break"
# Of the first elements that a reader would have to scroll sideways for, or could not read.
UNREADABLE = """() => [...document.querySelectorAll("th, td, p, li, dt, dd, pre, h4, select, button")].filter(each => {
  const {right, width} = each.getBoundingClientRect(), isCell = each.matches(".exchange td:not(.error):not(:empty)");
  return width && (right > innerWidth || (isCell && width < 150) || parseFloat(getComputedStyle(each).fontSize) < 13);
}).slice(0, 3).map(each => each.outerHTML)"""
COLOURS = """each => {
  let under = each;
  while (getComputedStyle(under).backgroundColor === "rgba(0, 0, 0, 0)") under = under.parentElement;
  return [getComputedStyle(each).color, getComputedStyle(under).backgroundColor];
}"""


def scored(about, right_words, word_errors, **more):
    """`right_words` gives how much of each exchange's reply it says."""
    records = []
    for place in range(SIZE):
        reply = " ".join(WORDS[: right_words(place)])
        ratios = {"speech_rouge1": (right_words(place) / 10, 1), "speech_wer": (word_errors(place), 10)}
        records.append(
            {"id": f"e{place}", "conversation": str(place), "subset": None, "ratios": ratios, "spoken_text": reply}
            | {"texts": {"transcript": "one two four", "reply": reply}, "heard": {"speech": reply}}
            | {"audio": {"speech": "clip.wav"}}
        )
    return Scored(about, "test", {"speech_speaker_similarity": RAW_ERROR}, records, **more)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    root, supplied = tmp_path_factory.mktemp("pages"), {f"e{place}" for place in range(SUPPLIED)}
    systems = [
        scored(About("direct"), lambda n: 7 - n % 5, lambda n: n % 2),
        scored(About("cot"), lambda n: 9 - n % 5, lambda n: (n + 1) % 2),
        scored(About("theirs"), lambda n: 5 * (n < SUPPLIED), lambda _: 5, supplied={"audio": supplied}),
        scored(About(LONG_NAME, "ablations", "cot"), lambda _: 1, lambda _: 1),
        scored(About("codec"), lambda _: 10, lambda _: 0),
    ]
    exchanges = [Exchange(f"e{n}", utterance("A", 0, 1), utterance("B", 1, 2, " ".join(WORDS))) for n in range(SIZE)]
    clips = {each.id: {"turn": put(root / "clip.wav", babble(0.2))} for each in exchanges}
    points = [{"step": step, "asr/loss": 9 / step, "reply/loss": 5 / step, "tts/loss": 3.0} for step in (1, 9)]
    made = Page(root, DIALOGUE, TextMetrics(), LISTED).render(
        Results(systems, 200),
        {"test": Originals(exchanges, clips)},
        {"cot": {"dev": points, "train": points}},
        {"Commands": f"./run.sh --set {'x' * 200}"},
        {},
        {},
    )
    return [put(root / name, text).as_uri() for name, text in zip(("shared.html", "private.html"), made, strict=True)]


@pytest.fixture(params=[360, 1280])
def page(browser_page, pages, request):
    faults = []
    browser_page.on("pageerror", lambda error: faults.append(error))
    browser_page.set_viewport_size({"width": request.param, "height": 800})
    browser_page.goto(pages[1])
    yield browser_page
    assert not faults


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (part / 12.92 if part < 0.04 else ((part + 0.055) / 1.055) ** 2.4 for part in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_it_fits_the_screen_and_follows_the_theme(page):
    page.get_by_label("Show ablations").check()
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(UNREADABLE) == []
    assert page.locator("img").bounding_box()["width"] > 600
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        for selector in ("p", "a", ".note", ".won strong", ".human th", "del", ".play", ".controls label", "pre"):
            ink, paper = map(luminance, page.locator(selector).first.evaluate(COLOURS))
            assert (paper < ink) == (theme == "dark")
            assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) > 4.5, (theme, selector)  # WCAG's AA


def test_an_outsider_can_tell_what_was_measured_who_won_and_what_is_missing(page, pages):
    for address in pages:
        page.goto(address)
        content, clarity = page.locator(".verdict").all_inner_texts()
        assert "shares with the human reply; higher is better" in content and "codec" not in content
        assert "cot wins" in content and "direct is 20.0 points behind, a clear difference" in content
        assert "lower is better" in clarity and "No clear winner" in clarity
        text = page.locator("body").inner_text()  # what is shown
        assert "Speech in and speech out" in text and "A variant of cot" in text and "An outside system" in text
        assert "theirs, an outside system, supplied audio for 12 of the 20 exchanges" in text
        assert "acme/speaker, was not at hand and could not be downloaded" in text and "403" not in text
    expect(page.locator(".listen h3")).to_have_text("test: a sample of 5 of the 20 exchanges")
    unsupplied = {
        int(name[1:]) for name in page.locator("article:has(i:text-is('not supplied')) h4").all_text_contents()
    }
    assert (
        unsupplied == {int(name[1:]) for name in page.locator("h4").all_text_contents()} - {*range(SUPPLIED)} != set()
    )


def test_the_controls_and_the_list_agree_after_back_and_reload(page, pages):
    def assert_shown(order, *, ablations):
        expect(page.locator("select")).to_have_value(order)
        expect(page.get_by_label("Show ablations")).to_be_checked(checked=ablations)
        expect(page.locator("h4")).to_have_text(orders[order])
        expect(page.locator(".ablation").first).to_have_css("display", re.compile("^(?!none)" if ablations else "none"))

    orders = {"0": page.locator("h4").all_text_contents()}
    orders["place"] = sorted(orders["0"], key=lambda name: int(name[1:]))
    assert orders["0"] != orders["place"]
    page.get_by_role("link", name="Listen").click()
    page.select_option("select", "place")
    page.get_by_label("Show ablations").check()
    page.goto(pages[0])
    page.go_back()
    assert_shown("place", ablations=True)
    page.reload()
    assert_shown("place", ablations=True)
    page.go_back()  # within the page
    assert_shown("0", ablations=False)
    page.go_forward()
    assert_shown("place", ablations=True)


def test_a_later_report_still_says_what_an_outside_system_left_out(recipe, tmp_path):
    replies = put(tmp_path / "replies.txt", f"{read_exchanges(recipe / 'data/test')[1].id} yes\n")
    assert run_stages(recipe, "--systems=theirs", f"--set=systems.theirs.texts={replies}", first=9, last=11) == 0
    assert run_stages(recipe, first=12, last=12) == 0
    for name in ("RESULTS.md", "report/index.html"):
        assert "theirs, an outside system, supplied text for 1 of the 3" in (recipe / "exp" / name).read_text()
    assert (recipe / "exp/report/PRIVATE_listening.html").read_text().count("not supplied") == 2
