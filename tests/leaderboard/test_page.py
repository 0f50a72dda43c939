"""The page, in a real browser. All tests share one tab, and most share one page of made-up rows."""

import json
import math
import re
import shlex
import shutil
from contextlib import chdir
from itertools import combinations, count
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from records_support import write_record

import ta_defense

SCRIPT = "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">&#+"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium, which .ci/run installs")

DESKTOP, PHONE = {"width": 1400, "height": 700}, {"width": 375, "height": 740}
VISITS = count()  # Each visit has an address of its own, so the page loads afresh.
ROWS = 200
TRANSFORMS = ["Typos", "Keyboard", "Ocr", *(f"Other{number}" for number in range(10))]
LSTM = {
    # Of each class's 100 rows, how many survive PWWS. Half as many survive BAE.
    "harden": (40, 80),
    "ranmask": (20, 20),
    "at": (10, 10),
    "siwcon": (10, 10),
    "freelb": (8, 8),
    "flooding": (6, 6),
    "normal": (4, 4),
    "label-smoothing": (2, 2),
}


def verdicts(no, yes, wrong=20):
    """The first rows of each class survive, and the sample's last ones are misclassified."""
    kept = "".join("A" if row // 2 < (no, yes)[row % 2] else "B" for row in range(ROWS))
    return kept[: ROWS - wrong] + "M" * wrong


def changed(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path


def cell(recipe, base, attacks, *, dataset="mr", audit=2, seconds=60, **options):
    name = f"{recipe}-{base.rpartition('/')[2]}-{dataset}-seed0"
    path = write_record(
        name,
        attacks,
        **{"recipe": recipe, "base": base, "seed": 0, "training_seconds": seconds},
        **{"dataset": dataset, "audit": audit, "origin": {"suite": "ours", "cell": name}},
        **options,
    )
    return changed(path, transformed=None)


def transformed(path, broken, rows=ROWS, titles=TRANSFORMS, extra=()):
    """Make a record hold transforms alone, of which the nth breaks n times `broken` rows."""
    results = [
        {"attack": title.lower(), "title": title, "settings": {"share": 0.1}}
        | {"outcomes": ("B" * broken * place).ljust(rows, "H")}
        for place, title in enumerate(titles)
    ]
    sample = {"ids": list(range(rows)), "clean_accuracy": 1, "clean_outcomes": "h" * rows}
    return changed(path, attacks=[], transformed=sample | {"results": [*results, *extra]})


def write_rows():
    for recipe, (no, yes) in LSTM.items():
        attacks = {"pwws": verdicts(no, yes), "bae": verdicts(no // 2, yes // 2)}
        options = {"trained_against": ["pwws"]} if recipe == "at" else {}
        path = cell(recipe, "lstm", attacks, seconds=180 if recipe == "harden" else 60, **options)
        changed(path, hardware="another cpu" if recipe == "ranmask" else "cpu")
        wider = cell(recipe, "lstm", {"pwws": "B" * 400}, seconds=None, **options)
        transformed(wider, 10 if recipe == "harden" else 30, rows=400)
    for base, note in (("cnn", "it is a TextCNN"), ("google/bert-base-uncased", "it is a BERT")):
        for recipe, kept in (("siwcon", 30), ("normal", 28)):
            attacks = {"pwws": verdicts(kept, kept), "bae": verdicts(kept, kept)}
            cell(recipe, base, attacks, notes=[note])
    for recipe in ("normal", "harden"):
        cell(recipe, "lstm", {"pwws": verdicts(50, 50)}, audit=1)
        cell(recipe, "lstm", {"pwws": verdicts(5, 5)}, dataset="sst2", audit=1)
    for recipe in ("normal", "dpm"):
        transformed(cell(recipe, "cnn", {"pwws": "B" * ROWS}, dataset="sick"), 5)
    write_record(SCRIPT, {"pwws": "ABBB"}, dataset=SCRIPT, label=SCRIPT, notes=[SCRIPT])


@pytest.fixture(scope="module")
def tab():
    """The page's own policy is switched off, so that it cannot hide a script or a request."""
    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        clipboard = ["clipboard-read", "clipboard-write"]
        tab = browser.new_context(offline=True, bypass_csp=True, permissions=clipboard).new_page()
        for event in ("pageerror", "console", "dialog"):
            tab.on(event, lambda each: trouble.append(each))
        tab.on("request", lambda each: "/page.html?" in each.url or trouble.append(each.url))
        yield tab
    assert not trouble


def page_of_results(**options):
    Path("page.html").write_text(ta_defense.rank(format="html", **options), encoding="utf-8")
    return Path("page.html").resolve().as_uri()


@pytest.fixture(scope="module")
def shared_page(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("page")):
        write_rows()
        return page_of_results()


@pytest.fixture
def visit(tab, shared_page):
    def visit(state="", page=shared_page, screen=DESKTOP, scheme="light"):
        tab.set_viewport_size(screen)
        tab.emulate_media(color_scheme=scheme)
        tab.goto(f"{page}?{next(VISITS)}#{state}")
        return tab.locator(".view:not([hidden])")

    return visit


def words(locator):
    return " ".join(locator.inner_text().split())


def column(view, selector):
    return [" ".join(t.split()) for t in view.locator(f".main > {selector}").all_inner_texts()]


def row(view, name):
    return view.locator(f'.ranking > [data-row="{name}"]')


def is_on_top(locator):
    """Whether the middle of an element is on the screen, with nothing drawn over it."""
    return locator.evaluate(
        """each => {
            const box = each.getBoundingClientRect();
            const found = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return each.contains(found);
        }"""
    )


def test_the_answer_comes_first_on_the_newest_audit_with_the_most_attacks(visit):
    for screen in (DESKTOP, PHONE):
        view = visit(screen=screen)
        assert view.count() == 1 and words(view.locator("h2")) == "LSTM on MR"
        assert is_on_top(view.locator(".answer p").last)
    answer = words(view.locator(".answer"))
    assert answer.startswith("harden leads") and "a score of 30.0" in answer
    assert "clear of ranmask (15.0) and of normal (+27.0 points" in answer
    assert "400 clean rows right (+0.0 points" in answer and "3 min (3.0 times" in answer
    assert "siwcon is first, but not clearly" in words(visit("model=cnn").locator(".answer"))


def test_the_score_has_its_own_column_and_interval_and_nothing_else_looks_like_it(visit):
    view = visit()
    for (no, _), shown in zip(LSTM.values(), column(view, ".score"), strict=True):
        score, low, high = map(float, re.findall(r"[\d.]+", shown))
        assert score == (no + no // 2) / 2 and low < score < high
    assert "All" not in view.locator("thead").all_inner_texts()[0]
    assert "Every attack: The texts that none of the ranked attacks broke" in words(view)


def test_a_row_that_holds_in_one_class_says_so_without_a_click(visit):
    view = visit()
    assert "one class" in words(view.locator(".answer"))
    assert "one class" in words(row(view, "harden")) and "one class" not in words(row(view, "at"))
    assert column(view, ".classes")[0] == "no 30.0 yes 60.0"


def test_gains_have_intervals_and_their_baseline_on_transforms_of_another_sample_too(visit):
    view = visit()
    assert re.fullmatch(r"▲ \+27\.0 \+[\d.]+ to \+[\d.]+", column(view, ".score-gain")[0])
    attacks, transforms = view.locator(".matrix").all()
    for table, place, figures in ((attacks, 1, (4, 40)), (transforms, 2, (92.5, 97.5))):
        baseline, first = (table.locator("tbody").nth(each) for each in (0, 1))
        assert words(baseline.locator("th")) == "normal baseline"
        assert words(baseline.locator("td").nth(place)).startswith(f"{figures[0]:.1f} ")
        pattern = rf"{figures[1]:.1f} [\d.]+-[\d.]+ ▲ \+{figures[1] - figures[0]:.1f} ±[\d.]+"
        assert re.match(pattern, words(first.locator("td").nth(place)))
    assert "on 400 rows" in transforms.get_attribute("aria-label")


def test_marks_and_defenses_are_explained_where_they_appear(visit):
    view = visit()
    assert "Trains on the worst typos and synonyms" in words(row(view, "harden"))
    found = set()
    for table in view.locator(".ranking, .matrix").all():
        key = table.locator("xpath=following-sibling::dl[1]").locator("dt").all_inner_texts()
        marks = set(re.findall("[▲▼≈!?†*]", table.inner_text()))
        assert marks == {term for term in key if len(term) == 1}
        assert {f"{tag}:" for tag in table.locator(".tag").all_inner_texts()} <= set(key)
        found |= marks
    assert found == set("▲≈†*")


def test_times_from_different_machines_are_not_compared(visit):
    times = column(visit(), ".training")
    assert times[:2] == ["3 min 3.0x baseline machine A", "60 s machine B"]
    assert column(visit("model=cnn"), ".training") == ["60 s 1.0x baseline", "60 s"]


def test_an_older_audit_is_marked_above_its_figures(visit):
    assert "older" not in words(visit())
    view = visit("data=sst2")
    assert is_on_top(view.get_by_text("From the older, kinder audit 1"))


@pytest.mark.parametrize(
    ("model", "ranks", "note"),
    [("LSTM", "12335678", None), ("TextCNN", "12", "TextCNN"), ("BERT-base", "12", "BERT")],
)
def test_ranks_plots_and_notes_are_of_the_rows_that_are_shown(visit, tab, model, ranks, note):
    view = visit()
    tab.get_by_role("link", name=model, exact=True).click()
    expect(view.locator("h2")).to_have_text(f"{model} on MR")
    names = view.locator(".open").all_inner_texts()
    assert column(view, ".rank") == list(ranks)
    assert re.findall(r"it is a (\w+)", words(view)) == ([note] if note else [])
    legend = view.locator(".legend li").all_inner_texts()
    assert legend == [f"{rank} {name}" for rank, name in zip(ranks, names, strict=True)]
    scatter, *curves = view.locator("svg").all()
    assert sorted(scatter.locator(".mark text").all_text_contents()) == list(ranks)
    assert [each.locator("polyline").count() for each in curves] == [len(names)] * 2


def test_base_models_are_ranked_together_on_request(visit):
    for base, kept in (("lstm", 10), ("cnn", 20)):
        cell("normal", base, {"pwws": verdicts(kept, kept)})
        cell("harden", base, {"pwws": verdicts(3 * kept, 3 * kept)})
    names = visit(page=page_of_results(together=True)).locator(".open").all_inner_texts()
    assert names == ["harden on cnn", "harden on lstm", "normal on cnn", "normal on lstm"]


def test_points_do_not_overlap_and_better_rows_are_drawn_higher(visit):
    view = visit()
    boxes = view.locator(".badge").evaluate_all("all => all.map(e => e.getBoundingClientRect())")
    assert len(boxes) == len(LSTM)
    for a, b in combinations(boxes, 2):
        assert math.dist((a["x"], a["y"]), (b["x"], b["y"])) >= a["width"]
    heights = view.locator(".dot").evaluate_all("all => all.map(e => e.cy.baseVal.value)")
    assert heights == sorted(heights) and heights[0] < heights[-1]
    point = view.locator("svg").first.locator('[data-row="harden"] title')
    assert point.text_content() == "harden: clean 100.0%, score 30.0%"
    assert column(view, ".clean")[0].startswith("100.0")
    curve = view.locator("svg").nth(1).locator('[data-row="harden"] title')
    assert curve.text_content() == "harden: from 90.0% to 60.0%"


def test_the_address_holds_the_state_through_back_and_reload(visit, tab):
    view = visit()

    def state():
        return tab.evaluate(
            """() => [
                ...[...document.querySelectorAll("[aria-current], [aria-expanded=true]")]
                    .filter(each => each.offsetParent).map(each => each.textContent),
                document.querySelector("#search").value,
                document.body.innerText,
            ]"""
        )

    steps = [
        lambda: view.get_by_role("link", name="Training").click(),
        lambda: view.get_by_role("link", name="ranmask").click(),
        lambda: tab.get_by_role("link", name="older audit 1").click(),
        lambda: tab.get_by_role("link", name="SST-2").click(),
        lambda: tab.get_by_label("Search").press_sequentially("dpm"),
        lambda: tab.locator("#found").get_by_role("link", name="dpm").click(),
    ]
    tab.evaluate("addEventListener('hashchange', () => { window.shown = location.hash })")
    seen = [state()]
    for step in steps:
        step()
        tab.wait_for_function("window.shown === location.hash || location.hash.endsWith('q=dpm')")
        assert state() not in seen
        seen.append(state())
    assert seen[-1][:3] == ["SICK", "TextCNN", "dpm"]
    for earlier in reversed(seen[1:-1]):
        tab.go_back()
        tab.wait_for_function("window.shown === location.hash")
        assert state() == earlier
    tab.reload()
    assert state() == seen[1]


def test_an_address_that_names_no_comparison_says_so(visit, tab):
    assert words(visit("data=sst2&model=gone").locator("h2")) == "LSTM on SST-2"
    assert tab.locator("#stale").is_visible()


def test_tables_sort_by_keyboard_and_keep_their_ranks(visit, tab):
    view = visit()
    view.get_by_role("link", name="Score").focus()
    for order, first in (("descending", "1"), ("ascending", "8")):
        tab.keyboard.press("Enter")
        expect(view.locator(f"[aria-sort={order}]")).to_contain_text("Score")
        assert column(view, ".rank")[0] == first


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("siwcon bert", {"BERT-base on MR": ["siwcon"]}),
        ("TextCNN", {"TextCNN on MR": ["siwcon", "normal"], "TextCNN on SICK": ["dpm", "normal"]}),
        ("DPM-Net", {"TextCNN on SICK": ["dpm"]}),
        ("sst-2 HARD", {"LSTM on SST-2": ["harden"]}),
        ("at", {"LSTM on MR": ["at"]}),
    ],
)
def test_search_takes_words_in_any_order_and_the_papers_names(visit, tab, query, found):
    visit()
    tab.get_by_label("Search").fill(query)
    groups = tab.locator("#found li").all()
    assert {words(g.locator("h3")): g.locator(".name").all_inner_texts() for g in groups} == found
    assert not tab.locator("#hint").is_visible()


def test_an_empty_search_offers_names_that_find_something(visit, tab):
    visit("q=roberta")
    assert words(tab.locator("#count")).startswith("No comparison")
    tab.locator("#hint").get_by_role("link", name="BERT-base").click()
    expect(tab.locator("#found h3")).to_have_text(["BERT-base on MR"])


def test_on_a_phone_a_name_stays_on_the_screen_with_its_figures(visit, tab):
    view = visit("row=harden", screen=PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    row(view, "ranmask").evaluate("each => each.scrollIntoView()")
    assert all(map(is_on_top, row(view, "ranmask").locator(".main > :visible").all()))
    table = view.locator(".matrix").last
    table.evaluate("each => { each.scrollIntoView(); each.scrollTo(9999, 0) }")
    for line in (table.locator("thead"), table.locator('[data-row="harden"]')):
        assert is_on_top(line.locator(".name")) and is_on_top(line.locator("th, td").last)


def test_on_a_desktop_headings_and_the_baseline_stay_in_view(visit):
    view = visit(screen=DESKTOP | {"height": 300})
    for table in view.locator(".ranking, .matrix table").all():
        last = table.locator("> tbody").last
        last.evaluate("each => each.scrollIntoView({block: 'end'})")
        assert is_on_top(last) and is_on_top(table.locator("> thead th").nth(2))
        assert all(map(is_on_top, table.locator(".pinned .name").all()))
    assert view.locator(".pinned").count() == 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_larger_fall_stands_out_more_from_the_page_and_stays_legible(visit, tab, scheme):
    def luminance(locator, style):
        paint = """(each, style) => {
            const canvas = new OffscreenCanvas(1, 1).getContext("2d");
            canvas.fillStyle = getComputedStyle(each)[style];
            canvas.fillRect(0, 0, 1, 1);
            return [...canvas.getImageData(0, 0, 1, 1).data];
        }"""
        linear = [((each / 255 + 0.055) / 1.055) ** 2.4 for each in locator.evaluate(paint, style)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    cells = visit(scheme=scheme).locator(".falls .pinned td")
    paper = luminance(tab.locator("body"), "backgroundColor")
    shades = [luminance(cells.nth(place), "backgroundColor") for place in (1, 2, 3, 4, 13)]
    distances = [abs(each - paper) for each in shades]
    assert distances == sorted(set(distances)) and (paper > 0.5) == (scheme == "light")
    faint = luminance(cells.last.locator("small").first, "color")
    assert max(faint, shades[-1]) / min(faint, shades[-1]) > 4.5


def test_regression_has_no_accuracy_and_one_reason_for_what_was_not_run(visit):
    for recipe, reason in (("normal", "an old reason"), ("dpm", "this is regression")):
        not_run = {"attack": "swapant", "title": "SwapAnt", "reason": reason}
        path = transformed(cell(recipe, "cnn", {"pwws": "B" * ROWS}), 5, extra=[not_run])
        record = json.loads(path.read_text())
        record["sample"] |= {"task": "regression", "labels": [], "classes": []}
        record["transformed"] |= {"clean_accuracy": None, "clean_scores": {"pearson": 0.8}}
        for result in record["transformed"]["results"][:-1]:
            result["settings"] = {"score_shift": 1}
        changed(path, **record)
    view = visit(page=page_of_results())
    assert "accuracy" not in words(view).lower() and column(view, ".pearson") == ["80.0"] * 2
    assert view.locator(".notes li").all_inner_texts() == [
        "A prediction holds if it stays within 1 of the prediction for the unchanged text.",
        "SwapAnt not run: this is regression.",
    ]


def test_a_filter_shows_its_proof_its_false_positives_and_its_lower_band(visit):
    for recipe, kept, flagged in (("normal", 5, 0), ("harden", 30, 1), ("certified", 50, 20)):
        path = cell(recipe, "cnn", {"pwws": verdicts(kept, kept)}, classes=[1] * ROWS)
        record = json.loads(path.read_text())
        record["sample"]["only_label"] = "yes"
        outcomes = ("F" * flagged).ljust(100, "-")
        record["false_positives"] = {"ids": list(range(100)), "outcomes": outcomes}
        if recipe == "certified":
            record["attacks"][0]["certified"] = ("P" * 80).ljust(ROWS, "-")
        changed(path, **record)
    view = visit(page=page_of_results())
    assert view.locator(".open").all_inner_texts() == ["harden", "normal", "certified"]
    last = row(view, "certified")
    assert "lower band" in words(last) and words(last.locator(".proved")).startswith("40.0")
    assert words(last.locator(".false-positives .worse")) == "▲ +20.0"
    assert "certified scores 50.0, but" in words(view.locator(".answer"))
    assert "proved 40.0" in words(view.locator(".matrix"))


def test_a_challenge_has_figures_and_no_ranks(visit):
    for recipe, broken in (("normal", 40), ("dpm", 10)):
        path = cell(recipe, "cnn", {"pwws": "B" * ROWS}, dataset="hard.csv")
        record = json.loads(transformed(path, broken, titles=["Easy", "Hard"]).read_text())
        changed(path, sample=record["sample"] | {"split": "challenge"})
    view = visit("row=dpm", page_of_results())
    assert column(view, ".rank") == ["-", "-"] and not column(view, ".score")
    assert words(view.locator('.matrix [data-row="dpm"] td').last).startswith("95.0")
    assert "Needs local data: the challenge hard.csv" in words(row(view, "dpm"))


@pytest.mark.parametrize(
    ("state", "needs"),
    [
        ("data=mr", "Needs no local data"),
        ("data=sst2", "a copy with test labels in $TA_DEFENSE_DATA/sst2"),
        ("data=sst2", "Today it runs audit 2"),
        ("data=sick", "SICK_train.txt"),
    ],
)
def test_a_command_has_a_label_and_says_what_data_it_needs(visit, state, needs):
    command = visit(f"{state}&row=normal").locator(".command:visible")
    assert words(command).startswith("Train and test this row again ta-defense bench ours --only")
    assert needs in words(command)


def test_a_copied_command_gives_its_rows_figures(visit, tab, cli, easy_file):
    suite = {
        "format_version": 1,
        "models": "lstm",
        "datasets": str(easy_file),
        "settings": {"epochs": 1, "batch_size": 16, "word_model.hidden_size": 8},
        "evaluations": [{"attacks": ["deepwordbug", "typos"], "n": 10, "audit": False}],
        "grids": [{"recipes": "normal", "seeds": [0, 1]}, {"recipes": "label-smoothing"}],
    }

    def figures_after(folder, command):
        Path(folder).mkdir()
        with chdir(folder):
            Path("my suite.yaml").write_text(json.dumps(suite))
            program, *arguments = shlex.split(command)
            assert program == "ta-defense" and cli(*arguments).exit_code == 0
            view = visit("row=normal", page_of_results())
        ours = view.locator('tbody[data-row="normal"]')
        figures = ours.locator("td:not(.training) > .figure, .panel td").all_inner_texts()
        return view, figures

    view, figures = figures_after("ours", "ta-defense bench 'my suite.yaml'")
    assert "Needs local data: reviews.csv" in words(view) and len(set(figures)) > 5
    view.get_by_role("button", name="Copy").click()
    expect(view.get_by_role("button")).to_have_text("Copied")
    view, again = figures_after("theirs", tab.evaluate("navigator.clipboard.readText()"))
    assert again == figures and view.locator(".open").all_inner_texts() == ["normal"]


def test_users_names_stay_text_and_can_be_chosen(visit, tab):
    view = visit(screen=PHONE)
    tab.get_by_role("link", name=SCRIPT).click()
    expect(view.locator("h2")).to_have_text(f"{SCRIPT} on {SCRIPT}")
    view.locator(".open").click()
    expect(view.locator(".panel")).to_contain_text(f"Class {SCRIPT}")
    assert "no leader to name" in words(view.locator(".answer"))
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    tab.get_by_label("Search").fill(SCRIPT)
    assert tab.locator("#found .name").all_inner_texts() == [SCRIPT]
    assert tab.locator("img").count() == 0 and tab.locator("script").count() == 1


def test_examples_appear_only_when_asked_for_and_stay_text(visit, tab):
    record = write_record("alpha", {"pwws": "ABBB"})
    line = {"attack": "pwws", "verdict": "broken", "original": [f"a great film {SCRIPT}"]}
    line["perturbed"] = [f"a bully film {SCRIPT}"]
    record.with_suffix(".jsonl").write_text(json.dumps(line))
    assert "great" not in ta_defense.rank(format="html")
    view = visit(page=page_of_results(examples=1))
    view.get_by_text("PWWS on alpha").click()
    assert [words(view.locator(tag)) for tag in ("del", "ins")] == ["great", "bully"]
    assert SCRIPT in words(view.locator(".examples p")) and tab.locator("img").count() == 0


def test_it_reads_without_its_script(tab, shared_page):
    with tab.context.browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(shared_page)
        assert plain.locator(".view:visible").count() == 7
        assert plain.locator(".command code").first.is_visible()
