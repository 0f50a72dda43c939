"""Retake the docs' screenshot of the leaderboard's page, as it first opens. It needs Chromium."""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import ta_defense

ROOT = Path(__file__).parents[1]
_WIDTH, _ROWS = 1280, 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, default=ROOT / "leaderboard")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/reference/leaderboard.png")
    arguments = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": _WIDTH, "height": 1200}, offline=True)
        tab.set_content(ta_defense.rank(arguments.records, "html"))
        last_row = tab.locator(".view:not([hidden]) .ranking > tbody").all()[:_ROWS][-1]
        height = last_row.evaluate("row => row.getBoundingClientRect().bottom")
        tab.screenshot(path=arguments.out, clip={"x": 0, "y": 0, "width": _WIDTH, "height": height})


if __name__ == "__main__":
    main()
