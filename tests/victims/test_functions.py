"""A plain function is a victim, in the forms in which people write one."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import evaluated, write_csv

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.spec import Loading

TEXTS = ["a free prize", "see you at six", "free tickets", "six"]


def p(text):
    return 0.8 if "free" in text else 0.1


def word(text):
    return "spam" if "free" in text else "ham"


def loaded(model, labels=("ham", "spam")):
    loading = Loading(tuple(TEXTS), has_classes=len(labels) == 2, labels=labels)
    return replace(find_victims([model])[0], loading=loading).load(torch.device("cpu"))


def written(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.mark.parametrize(
    "function",
    [
        lambda texts: [[1 - p(t), p(t)] for t in texts],
        lambda texts: [p(t) for t in texts],
        lambda texts: np.array([[p(t)] for t in texts], dtype=np.float32),
        lambda texts: torch.tensor([[1 - p(t), p(t)] for t in texts]).squeeze(),
        lambda texts: ({"spam": p(t), "ham": 1 - p(t)} for t in texts),
        lambda texts: {"spam": [p(t) for t in texts], "ham": [1 - p(t) for t in texts]},
        lambda texts: pd.DataFrame({"spam": map(p, texts)}).assign(ham=lambda f: 1 - f.spam),
        lambda texts: texts.str.contains("free") * 0.7 + 0.1,
        lambda texts: [
            [{"label": "spam", "score": p(t)}, {"label": "ham", "score": 1 - p(t)}] for t in texts
        ],
        lambda texts: [{"labels": ["spam", "ham"], "scores": [p(t), 1 - p(t)]} for t in texts],
        lambda text: p(text),
        lambda text: [1 - p(text), p(text)],
        lambda text: [("spam", p(text.lower())), ("ham", 1 - p(text))],
        lambda text: {"spam": p(text)},
    ],
)
def test_scores_in_any_form_are_the_same_victim(function):
    victim = loaded(function)
    assert victim.traits.outputs == "probabilities"
    for texts in (TEXTS, TEXTS[:1]):
        np.testing.assert_allclose(victim.rows(texts), [[1 - p(t), p(t)] for t in texts], 1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda texts: [word(t).upper() for t in texts],
        lambda texts: np.array(["free" in t for t in texts]),
        lambda texts: pd.Series([int("free" in t) for t in texts]),
        lambda texts: [{"label": word(t), "score": 0.9} for t in texts],
        lambda text: (word(text), 0.9),
        lambda text: "free" in text,
        word,
    ],
)
def test_labels_in_any_form_are_the_same_victim(function):
    victim = loaded(function)
    assert victim.traits.outputs == "labels" and victim.predictions(TEXTS) == [1, 0, 1, 0]


def test_one_number_is_a_margin_or_a_score_where_it_is_no_probability():
    assert loaded(lambda text: p(text) - 0.5).predictions(TEXTS) == [1, 0, 1, 0]
    assert loaded(lambda text: 100 * p(text)).labels == ()
    assert loaded(p, labels=()).predictions(TEXTS) == [0.8, 0.1, 0.8, 0.1]


def test_a_label_that_the_probes_did_not_show_is_an_error_and_no_other_class():
    victim = loaded(lambda text: "unsure" if "?" in text else word(text))
    with pytest.raises(InputError, match=r"'unsure'.*labels = "):
        victim.rows(["what?"])


@pytest.mark.parametrize(
    ("source", "name", "complaint"),
    [
        ("def predict(texts): return ['spam' for t in texts]", "f.py", "labels = "),
        ("def predict(text): return None", "f.py", "NoneType"),
        ("def predict(texts): return 1 / 0", "f.py", "ZeroDivisionError"),
        ("def predict(texts): return [0.5]", "f.py:guess", "Choose from: predict"),
        ("def clean(text): ...\ndef is_spam(text): ...", "f.py", "f.py:is_spam"),
        ("import nowhere", "f.py", "nowhere"),
        ("", "g.py", "There is no file"),
    ],
)
def test_a_file_that_gives_no_model_is_refused(cli, source, name, complaint):
    written("f.py", source)
    result = cli("predict", name, input="hello\n")
    assert result.exit_code == 2 and complaint in result.stderr


def test_a_flagged_class_shows_that_one_number_is_a_probability():
    file = written("f.py", "def predict(text): return 0.8 if 'free' in text else 0.1")
    with pytest.raises(InputError, match="Add --dataset"):
        ta_defense.guard(file, "unicode", out="guarded")
    run = ta_defense.guard(file, "unicode", flagged="1", out="guarded")
    assert Predictor(run).predict(["fr\u200bee", "six"]) == ["1", "0"]


def test_a_function_beside_a_model_is_the_one_that_is_used():
    source = "model = int\nlabels = ['ham', 'spam']\ndef predict(text): return 'free' in text"
    assert Predictor(written("f.py", source)).predict(TEXTS[:2]) == ["spam", "ham"]


def test_two_files_each_import_their_own_neighbour():
    source = "import own_rules\nLABELS = {0: 'ham', 1: 'spam'}\nmodel = lambda t: own_rules.W in t"
    for version, trigger in (("v1", "free"), ("v2", "six")):
        written(f"{version}/own_rules.py", f"W = {trigger!r}")
        written(f"{version}/f.py", source)
    answers = [Predictor(f"{version}/f.py").predict(TEXTS[:2]) for version in ("v1", "v2", "v1")]
    assert answers == [["spam", "ham"], ["ham", "spam"], ["spam", "ham"]]


def test_a_guarded_function_stays_where_it_is_and_is_run_only_when_named(cli):
    source = "def is_spam(text): return 'spam' if 'free' in text else 'ham'\ndef other(text): ..."
    written("project/f.py", source)
    rows = [(f"{text} number {n}", word(text)) for text in TEXTS for n in range(10)]
    data = write_csv(Path("x.csv").resolve(), ["text", "label"], rows)
    arguments = ["--with", "unicode", "--dataset", data, "--out", "project/runs/guarded"]
    assert cli("guard", "project/f.py:is_spam", *arguments).exit_code == 0
    Path("project").rename("moved")
    printed = cli("predict", "moved/runs/guarded", input="fr\u200bee\nsix\n").stdout
    assert json.loads(printed.splitlines()[0]) == {"label": "spam", "text": "fr\u200bee"}
    options = ["--attacks", "fullwidth", "--dataset", data]
    bare, guarded = evaluated(cli, "moved/f.py:is_spam", "moved/runs/guarded", *options)
    assert (bare["accuracy_under_attack"], guarded["accuracy_under_attack"]) == (0.5, 1)

    Path("moved/runs").rename("runs")
    assert "which is gone" in cli("predict", "guarded", input="six\n").stderr
    written("f.py", "open('was_run', 'w')")
    result = cli("eval", *options)
    assert result.exit_code == 2 and "Name it" in result.stderr and not Path("was_run").exists()
    with pytest.raises(InputError, match="cannot store"):
        ta_defense.guard(p, "unicode", dataset=data, out="other")


def labelled_file(ham="ham", spam="spam"):
    rows = [
        (f"{text} no {n}", spam if "free" in text else ham) for text in TEXTS for n in range(20)
    ]
    return write_csv(Path("x.csv"), ["text", "label"], rows)


@pytest.mark.parametrize("labels", [[], ["spam", "ham"], ["ham", "spam"]])
def test_a_lone_score_is_of_the_class_that_it_names(labels):
    def function(text):
        return {"spam": p(text)}

    function.labels = labels
    victim = loaded(function)
    assert [victim.labels[index] for index in victim.predictions(TEXTS)] == list(map(word, TEXTS))


@pytest.mark.parametrize("answer", ["'free' in t", "0.2 + 0.7 * ('free' in t)"])
def test_labels_that_are_listed_in_the_wrong_order_are_refused(cli, answer):
    file = written("f.py", f"labels = ['spam', 'ham']\ndef predict(t): return {answer}")
    guard = ["guard", file, "--with", "unicode", "--out", "run"]
    for command in (["scan", file, "--attacks", "fullwidth"], guard):
        result = cli(*command, "--dataset", labelled_file())
        assert result.exit_code == 2 and "100% with its `labels` in another order" in result.stderr
    assert cli(*guard, "--dataset", labelled_file("other", "classes")).exit_code == 0


def test_what_a_function_prints_stays_out_of_the_results(cli):
    file = written("f.py", "print('loading')\ndef predict(t): return {'ham': 0.4, 'spam': 0.6}")
    predicted = cli("predict", file, input="hello\n")
    assert json.loads(predicted.stdout)["label"] == "spam" and "loading" in predicted.stderr
    assert cli("guard", file, "--with", "unicode", "--out", "run").stdout == "run\n"


@pytest.mark.parametrize(
    ("ham", "spam", "options"), [(0, 1, ["--label-map", "0=1,1=0"]), (2, 1, [])]
)
def test_guard_flags_the_class_that_the_data_means(cli, ham, spam, options):
    file = written("f.py", "def predict(t): return [0.8, 0.2] if 'free' in t else [0.1, 0.9]")
    options = [*options, "--dataset", labelled_file(ham, spam), "--flagged", 1]
    scan = cli("scan", file, *options, "--attacks", "fullwidth", "-n", 10)
    printed = re.search("ta-defense (guard .*) --out", scan.stdout)[1].split()
    for out, command in {"a": ["guard", file, "--with", "unicode", *options], "b": printed}.items():
        assert cli(*command, "--out", out).exit_code == 0
        assert Predictor(out).guards[0].flagged == "0"


def test_a_run_opens_no_code_that_its_user_has_not_named(cli, monkeypatch, tmp_path):
    source = "open('was_run', 'w').close()\ndef predict(text): return [0.4, 0.6]"
    ta_defense.guard(written("project/f.py", source), "unicode", out="project/run")
    Path("was_run").unlink()

    def is_refused(run):
        result = cli("predict", run, input="hello\n")
        return "$TA_DEFENSE_TRUST" in result.stderr and not Path("was_run").exists()

    shutil.copytree("project", "other")
    written("other/f.py", f"{source}\n# Another file of the same name.")
    assert is_refused("other/run")
    written("project/f.py", f"{source}\n# A later change.")
    with monkeypatch.context() as patch:
        patch.setenv("TA_DEFENSE_HOME", str(tmp_path / "another user"))
        assert is_refused("project/run")
        patch.setenv("TA_DEFENSE_TRUST", "project/run")
        assert is_refused("other/run") and Predictor("project/run").predict(["a"]) == ["1"]
    assert Predictor("project/run").predict(["a"]) == ["1"]


def test_a_folder_is_never_taken_for_a_file_and_its_function():
    written("f.py", "def predict(text): return [0.4, 0.6]")
    Path("f.py:predict").mkdir()
    with pytest.raises(InputError, match=r"no config\.json"):
        find_victims(["f.py:predict"])
