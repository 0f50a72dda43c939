"""The tables in a terminal, Markdown and LaTeX have a line for each model, and fit their page."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from records_support import write_record

from ta_defense import rank

HOSTILE = "=1+1 [red]a|b<script>\x1b[2J \\input{x} 100% $_^~&# \u4e2d\U0001f600 caf\u00e9"
TITLES = ["DeepWordBug", "TextFooler", "BAE", "TextBugger", "PWWS", "Charmer-Fast"]
RECIPES = {"normal": 10, "at": 14, "unicode+spelling+harden": 40, "certified-typos+synonyms": 60}


def write_suite(titles=TITLES):
    """Write three seeds of each recipe. The last recipe has a certificate, and errs more."""
    for recipe, held in RECIPES.items():
        is_certified = recipe.startswith("certified")
        letters = ("A" * held + "m" * 20).ljust(80 if is_certified else 90, "B").ljust(100, "M")
        for seed in range(3):
            path = write_record(
                f"{recipe}{seed}",
                {title.lower(): letters for title in titles},
                **{"recipe": recipe, "base": "lstm", "seed": seed, "training_seconds": held},
                trained_against=["deepwordbug"] if recipe == "at" else [],
                origin={"suite": "mr", "cell": f"{recipe}-seed{seed}"},
                audit=2,
            )
            record = json.loads(path.read_text())
            for result, title in zip(record["attacks"], titles, strict=True):
                result["title"] = title
            if is_certified:
                record["attacks"][0]["certified"] = ("P" * 50).ljust(100, "-")
            path.write_text(json.dumps(record))


def test_six_attacks_fit_a_terminal_with_one_line_for_each_model():
    write_suite()
    table = rank()
    assert max(map(len, table.splitlines())) <= 100
    rows = [line.split() for line in table.splitlines() if re.match(r" ?≈?\d+ +[a-z]", line)]
    assert [row[:3] for row in rows] == [
        ["1", "unicode+spelling+harden", "▲40.0"],
        ["2", "at", "14.0"],
        ["3", "normal", "10.0"],
        ["4", "certified-typos+synonyms", "▲60.0"],
    ]
    assert rows[1][5:11] == ["!†14.0", *["!14.0"] * 5] and rows[3][4] == "↓80.0"
    assert "DWB is DeepWordBug" in table and "BAE*" in table


@pytest.mark.parametrize("format", ["table", "md", "latex"])
def test_the_short_table_keeps_the_answer_and_the_certificate(format):
    write_suite()
    text = " ".join(rank(format=format).split())
    assert "unicode+spelling+harden leads with a score of 40.0" in text
    assert "its certified floor is 50.0 under DeepWordBug." in text
    assert "Before the audit" not in text and "Before the audit" in rank(format=format, detail=True)


def test_columns_that_do_not_fit_go_on_below():
    titles = [f"attack{number}" for number in range(15)]
    write_suite(titles)
    table = rank()
    assert max(map(len, table.splitlines())) <= 100
    headers = " ".join(line for line in table.splitlines() if line.startswith("#")).split()
    assert [each for each in headers if each in titles] == titles


@pytest.mark.parametrize(("attacks", "title"), [(1, "Worst evasion"), (0, "Lowest")])
def test_each_model_shows_its_worst_evasion(attacks, title):
    for name, outcomes in {"plain": ("HBBB", "HHHH"), "guarded": ("HHHH", "HHHB")}.items():
        path = write_record(name, {"pwws": "BBBB"}, training_seconds=1)
        record = json.loads(path.read_text())
        record["attacks"] = record["attacks"][:attacks]
        record["transformed"]["results"] = [
            {"attack": trick, "title": trick, "group": "evasions", "outcomes": letters}
            for trick, letters in zip("ab", outcomes, strict=True)
        ]
        path.write_text(json.dumps(record))
    lines = [line for line in rank(format="md").splitlines() if line.startswith("|")]
    header, _, *rows = (line.strip("| ").split(" | ") for line in lines)
    shown = {row[header.index("Model")]: row[header.index(title)] for row in rows}
    assert shown == {"plain": "25.0", "guarded": "75.0"}


def test_names_stay_text(cli):
    write_record(HOSTILE, {"pwws": "SBBB"}, label="@SUM(A1)")
    assert "[red]a|b<script>\\x1b[2J" in cli("leaderboard").stdout
    assert r"\[red\]a\|b\<script\>" in cli("leaderboard", "--format", "md").stdout
    (row,) = csv.DictReader(io.StringIO(cli("leaderboard", "--format", "csv").stdout))
    assert row["model"].startswith("'=1+1") and float(row["accuracy_under_attack"]) == 0.25


def test_a_name_that_leads_the_answer_opens_no_heading():
    write_record("# best", {"pwws": "SSSS"})
    write_record("1. worst", {"pwws": "BBBB"}, notes=["it is odd"])
    markdown = rank(format="md")
    assert "\n\\# best leads" in markdown and "\n- 1\\. worst: it is odd." in markdown


def typeset(latex, options=""):
    """Return the text of a paper with these tables, which must all fit its pages."""
    Path("table.tex").write_text(latex)
    Path("paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}"
        r"\begin{document}\input{table}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    assert not re.findall("Overfull.*|Float too large.*", Path("paper.log").read_text("latin-1"))
    command = ["pdftotext", "-raw", "paper.pdf", "-"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


needs_latex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="needs pdflatex, which .ci/run installs"
)


@needs_latex
@pytest.mark.parametrize("options", ["", "twocolumn", "12pt"])
def test_six_attacks_fit_a_papers_page_in_one_table(options):
    write_suite()
    latex = rank(format="latex")
    assert latex.count(r"\toprule") == 1
    assert re.search(r"3 normal 10\.0 \S+ 90\.0( !10\.0){6}", typeset(latex, options))


@needs_latex
def test_long_tables_and_odd_names_fit_and_are_printed_as_they_are():
    write_record(HOSTILE, {"pwws": "Amm" + "B" * 97}, label="]\\end{table*}", training_seconds=9)
    write_record("W" * 90, {"pwws": "B" * 100}, notes=["m" * 200])
    for number in range(60):
        write_record(f"run{number}", {"pwws": "B" * 100}, notes=[f"it has a note, {number}"])
    text = "".join(typeset(rank(format="latex", detail=True)).split())
    assert "[red]a|b<script>" in text and "\\input{x}100%" in text
    assert "W" * 90 in text and "run59:ithasanote,59." in text
