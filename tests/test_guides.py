"""The guides, run as they are written."""

import csv
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from scanning_support import HAM, SPAM, write_messages
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import write_csv

import ta_defense

GUIDES = Path(__file__).parents[1] / "docs/guides"


def blocks(guide, language):
    return re.findall(rf"```{language}\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL)


@pytest.fixture
def shell(cli, monkeypatch):
    """Runs blocks of commands. A block that needs no shell stays here, which saves its imports."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(scripts):
        for script in scripts:
            lines = script.splitlines()
            if all(re.fullmatch(r"ta-defense [^|&;<>\\#]+", line) for line in lines):
                for line in lines:
                    result = cli(*map(os.path.expandvars, shlex.split(line)[1:]))
                    assert result.exit_code == 0, (line, result.stderr)
            else:
                subprocess.run(["sh", "-ec", script], check=True)

    return run


def ranked(folder):
    return json.loads(ta_defense.rank(folder, "json"))


def test_a_defense_from_outside_the_package_reaches_a_leaderboard(shell, monkeypatch):
    files = [*blocks("add-a-defense.md", "python"), *blocks("add-a-defense.md", "yaml")]
    for name, text in zip(["my_defenses.py", "small-logits.yaml", "mine.yaml"], files, strict=True):
        Path(name).write_text(text)
    (script,) = blocks("add-a-defense.md", "sh")
    assert script.startswith("PYTHONPATH=. ")
    monkeypatch.syspath_prepend(Path.cwd())
    shell([script.removeprefix("PYTHONPATH=. ")])
    rows = {row["recipe"]: row for row in ranked("results")}
    assert rows["small-logits"]["of_group"]["comparison"]["baseline"] == rows["normal"]["group"]
    assert rows["small-logits"]["audited_accuracy"] is not None
    assert "small-logits" in Path("mine.html").read_text()


def test_a_guard_and_a_defense_from_outside_the_package_are_trained_and_attacked(shell):
    modules, recipes = blocks("extending.md", "python")[:2], blocks("extending.md", "yaml")[:2]
    names = ["my_guards.py", "my_noise.py", "unleet.yaml", "word-dropout.yaml"]
    for name, text in zip(names, modules + recipes, strict=True):
        Path(name).write_text(text)
    shell(blocks("extending.md", "sh")[:1])
    plain, disguised = map(json.loads, Path("answers.jsonl").read_text().splitlines())
    assert (
        plain["text"] != disguised["text"] and plain["probabilities"] == disguised["probabilities"]
    )
    assert "weight: 0.05" in Path("guarded/recipe.yaml").read_text()
    (row,) = ranked("results")
    assert (row["recipe"], row["n"], row["errors"]) == ("unleet+word-dropout", 4, 0)


def test_a_victim_from_outside_the_package_is_attacked(shell):
    Path("lexicon.py").write_text(blocks("extending.md", "python")[2])
    shell(blocks("extending.md", "sh")[1:])
    attack, transform = ranked("lexicon")
    assert (attack["model"], attack["errors"], transform["attack"]) == ("lexicon.py", 0, "typos")
    assert attack["accuracy_under_attack"] < attack["clean_accuracy"]


def test_a_filter_is_scanned_guarded_and_scanned_again(shell, cli, monkeypatch):
    # One disguise stands in for the searches, which would take a minute.
    monkeypatch.setattr("ta_defense.api.scan.SEARCHES", ["fullwidth"])
    texts, labels = HAM + SPAM, ["ham"] * len(HAM) + ["spam"] * len(SPAM)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    joblib.dump(pipeline, "filter.joblib")
    write_messages("messages.csv")
    Path("inbox.txt").write_text("\n".join(texts))
    first, advised, unlabelled = blocks("scan.md", "sh")
    printed = cli(*shlex.split(first)[1:]).stdout
    assert re.findall("^  (ta-defense .*)", printed, re.MULTILINE) == advised.splitlines()
    shell([advised, unlabelled])
    assert "Nothing got past filter-guarded" in Path("scan/filter-guarded/scan.html").read_text()
    assert "was read with no labels" in Path("scan/inbox/scan.html").read_text()


def test_a_spam_filter_is_guarded_hardened_and_shipped(shell, capsys):
    openers = ["", "hello ", "today ", "please ", "now ", "so ", "and ", "well "]
    phrases = {
        "spam": ["claim your free prize", "free prize money", "claim free money", "your prize"],
        "ham": ["see you at home", "we are late", "the film was good", "back at home"],
    }
    rows = [(o + text, label) for o in openers for label in phrases for text in phrases[label]]
    write_csv(Path("messages.csv"), ["text", "label"], rows)
    Path("ship.py").write_text(*blocks("harden-your-model.md", "python"))
    shell(blocks("harden-your-model.md", "sh"))
    runpy.run_path("ship.py")
    plain = ta_defense.Predictor("runs/hardened").predict(["claim your free prize"])
    assert capsys.readouterr().out.splitlines()[-1] == str(plain)
    compared = {row["model"]: row for row in ranked("compared") if row["attack"] == "fullwidth"}
    assert set(compared) == {"plain", "guarded", "hardened"}
    for row in (compared["guarded"], compared["hardened"]):
        assert row["accuracy_under_attack"] == row["clean_accuracy"]
        assert row["false_positive_rate"] is not None
    assert compared["guarded"]["accuracy_under_attack"] > 0
    assert "validation" in ranked("tuning")[0]["split"] and Path("page.html").is_file()


def test_a_textattack_script_trains_and_attacks(shell, encoders, monkeypatch, capsys):
    Path("script.py").write_text(*blocks("textattack-scripts.md", "python"))
    monkeypatch.setattr("sys.argv", ["script.py", str(encoders["bert"])])
    runpy.run_path("script.py", run_name="__main__")
    assert "Accuracy under attack" in capsys.readouterr().out
    shell(blocks("textattack-scripts.md", "sh"))
    assert [row["n"] for row in ranked("results")] == [3]


def test_shards_that_run_at_once_fill_one_leaderboard(shell):
    Path("grid.yaml").write_text(*blocks("at-scale.md", "yaml"))
    shell(blocks("at-scale.md", "sh"))
    rows = csv.DictReader(Path("grid.csv").read_text().splitlines())
    assert sorted((row["recipe"], row["seed"]) for row in rows) == [
        (recipe, seed) for recipe in ("label-smoothing", "normal") for seed in "01"
    ]
