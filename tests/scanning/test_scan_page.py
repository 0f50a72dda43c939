"""The scan's page in a real browser, and how it shows a change."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from ta_defense.scanning.changes import compared

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium, which .ci/run installs")


@pytest.fixture(scope="module")
def page(hostile_scan):
    """The page at a phone's width, with all its rows open. Its own policy is switched off."""
    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        phone = {"width": 375, "height": 740}
        page = browser.new_context(offline=True, viewport=phone, bypass_csp=True).new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda each: trouble.append(each))
        page.on("request", lambda r: r.url.endswith("scan.html") or trouble.append(r.url))
        page.goto(hostile_scan.page.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        yield page
    assert not trouble


def sent(page, trick):
    return page.locator(f"[data-trick={trick}] .example p:nth-child(2) > bdi").first


@needs_chromium
def test_hostile_texts_labels_and_names_stay_text(page):
    assert page.locator("img, script").count() == 0 and page.title().startswith("Scan of")
    text = page.locator("body").text_content()
    assert "</style><script>alert(1)</script>" in text and "<img src=x" in text
    assert all(each.isprintable() for each in text.replace("\n", ""))
    assert "quotes texts from your data" in text


@needs_chromium
def test_the_answer_comes_first_and_the_worst_trick_next(page):
    assert "can be evaded" in page.locator("h1").inner_text()
    assert page.locator(".next h2").bounding_box()["y"] < 740
    rates = [int(each[:-1]) for each in page.locator(".rate b").all_text_contents()]
    assert rates == sorted(rates, reverse=True) and rates[0] == 100 > rates[-1]
    assert "unicode" in page.locator(".best h3").inner_text()


@needs_chromium
def test_disguises_are_seen_for_what_they_are(page):
    assert sent(page, "invisible").locator(".unseen").first.inner_text() in ("ZWS", "WJ")
    assert "ezirp" in sent(page, "reversed").inner_text()
    assert "your prize is" in sent(page, "hiddenintags").locator(".hidden").first.inner_text()
    assert sent(page, "lookalikes").locator(".foreign").first.is_visible()
    assert "cyrillic" in page.locator("[data-trick=lookalikes] .key").first.inner_text()


@needs_chromium
def test_it_fits_a_phone_in_light_and_dark(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    papers = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


def changed(pieces):
    return [(piece.kind, piece.text) for piece in pieces if piece.is_changed]


def test_a_swap_is_marked_on_both_sides():
    change = compared("a great big film", "a grxat big movie")
    assert changed(change.before) == [("plain", "great"), ("plain", "film")]
    assert changed(change.after) == [("plain", "grxat"), ("plain", "movie")]


def test_long_padding_is_counted_and_the_text_stays_in_sight():
    after = compared("win now", "so " * 1000 + "win now").after
    assert [piece.kind for piece in after] == ["plain", "omitted", "plain", "plain"]
    shown = len(after[0].text) + len(after[2].text)
    assert after[1].text == f"{3000 - shown:,} more characters"
    assert (after[3].text, after[3].is_changed) == ("win now", False)
