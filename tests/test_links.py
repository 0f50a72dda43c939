"""The links of the manual, and the paths by which other files point into it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "leaderboard/README.md"]


def prose(page):
    """The page without its code blocks, where a comment looks like a heading."""
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page).lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (str(page.relative_to(ROOT)), linked.name, anchor)
        for page in PAGES
        for linked, anchor in links(page)
        if not linked.exists() or (anchor and anchor not in anchors(linked))
    ]
    assert not broken


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {linked for linked, _ in links(index)}
    assert not set(ROOT.glob("docs/**/*.md")) - listed - {index}


def test_every_page_that_the_source_names_exists():
    patterns = ["ta_defense/**/*.py", "benchmarks/*.py", "recipes/**/*.yaml", "*.toml", "Makefile"]
    named = {
        path
        for pattern in patterns
        for file in ROOT.glob(pattern)
        for path in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert named and not [path for path in named if not (ROOT / path).is_file()]
