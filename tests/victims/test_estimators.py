"""A scikit-learn pipeline is a victim, from its file or as an object."""

import json
import runpy
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.model_selection import TunedThresholdClassifierCV as Tuned
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from support import evaluated, log_of, textattack

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.victims.kinds import find_victims

DISGUISED = ["the film was gr\u200beat", "the flim was awfull"]
PLAIN = ["the film was great", "the film was awful"]
# Their scores lie on both sides of each threshold below.
MIXED = [f"{'great ' * a}{'awful ' * b}film" for a in range(6) for b in range(6)]


@pytest.fixture(scope="module")
def reviews(easy_file):
    return pd.read_csv(easy_file)


def fitted(last, reviews, labels=None):
    labels = reviews.label if labels is None else labels
    return make_pipeline(TfidfVectorizer(), last).fit(reviews.text, labels)


@pytest.fixture(scope="module")
def pipeline(reviews):
    return fitted(LogisticRegression(), reviews)


@pytest.mark.parametrize(
    "last",
    [
        MultinomialNB(),
        LinearSVC(),
        SVC(),
        CalibratedClassifierCV(LinearSVC(), cv=2),
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        FixedThresholdClassifier(LinearSVC(), threshold=0.4),
        Tuned(LogisticRegression(), cv=2),
    ],
    ids=lambda last: type(last).__name__,
)
def test_predictions_are_the_pipelines_own_and_keep_their_scores(reviews, last):
    model = fitted(last, reviews)
    skops.io.dump(model, "m.skops")
    predictor = Predictor("m.skops")
    assert predictor.predict(MIXED) == model.predict(MIXED).tolist()
    assert predictor.victim.traits.outputs != "labels" and predictor.victim.traits.cheap
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(predictor.probabilities(MIXED), model.predict_proba(MIXED))


def test_a_pipeline_whose_scores_are_not_followed_gives_labels(reviews):
    last = FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label="bad")
    model = fitted(last, reviews)
    assert Predictor(model).predict(MIXED) == model.predict(MIXED).tolist()


def test_tables_scores_and_several_labels_are_read_too(reviews):
    columns = make_column_transformer((TfidfVectorizer(), "text"))
    table = make_pipeline(columns, LogisticRegression()).fit(reviews[["text"]], reviews.label)
    assert Predictor(table).predict(PLAIN) == ["good", "bad"]
    scorer = fitted(Ridge(), reviews, reviews.label == "good")
    assert Predictor(scorer).predict(PLAIN) == pytest.approx(scorer.predict(PLAIN))
    marks = np.stack([reviews.label == "good", reviews.text.str.contains("film")], 1).astype(int)
    several = fitted(OneVsRestClassifier(LinearSVC()), reviews, marks)
    assert Predictor(several).predict(PLAIN) == [["0", "1"], ["1"]]


def test_a_file_and_its_object_are_attacked_alike(cli, pipeline, easy_file):
    joblib.dump(pipeline, "m.joblib.gz")
    arguments = ["--dataset", easy_file, "--attacks", "deepwordbug", "-n", 6, "--no-audit"]
    (from_file,) = evaluated(cli, "m.joblib.gz", *arguments)
    (as_object,) = ta_defense.evaluate(pipeline, "deepwordbug", dataset=easy_file, n=6, audit=False)
    broken = [line for line in log_of(from_file) if line["verdict"] == "broken"]
    ends = [
        [(line["perturbed"], line["queries"]) for line in log_of(r)] for r in (from_file, as_object)
    ]
    assert broken and ends[0] == ends[1]
    assert all(
        pipeline.predict(line["perturbed"]) != pipeline.predict(line["original"]) for line in broken
    )


def test_what_is_no_whole_pipeline_is_refused(cli, pipeline, monkeypatch):
    files = {"bare": pipeline[-1], "parts": dict(pipeline.steps), "words": pipeline[0]}
    for name, content in files.items():
        joblib.dump(content, f"{name}.joblib")
        assert "Save the whole pipeline" in cli("predict", f"{name}.joblib", input="a").stderr
    Path("cut.pkl").write_bytes(Path("bare.joblib").read_bytes()[:99])
    assert "Cannot open it" in cli("predict", "cut.pkl", input="a").stderr
    with pytest.raises(InputError, match="not fitted"):
        Predictor(make_pipeline(TfidfVectorizer(), LinearSVC()))
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.2.2")
        joblib.dump(pipeline, "old.joblib")
        skops.io.dump(pipeline, "old.skops")
    for name in ("old.joblib", "old.skops"):
        assert "scikit-learn==1.2.2" in cli("predict", name, input="a").stderr
    trained = cli("train", "--recipe", "normal", "--model", "old.joblib")
    assert trained.exit_code == 2 and "is a file" in trained.stderr


def test_no_code_is_run_unless_its_file_is_named(cli, reviews):
    class Trap:
        def __reduce__(self):
            return Path("was_run").touch, ()

    Path("runs/folder").mkdir(parents=True)
    joblib.dump(Trap(), "runs/folder/model.joblib")
    assert cli("eval").exit_code == cli("eval", "runs/folder").exit_code == 2
    assert not Path("was_run").exists()
    skops.io.dump(make_pipeline(TfidfVectorizer(preprocessor=json.dumps), LinearSVC()), "m.skops")
    assert "does not trust: json.dumps" in cli("predict", "m.skops", input="a").stderr


def test_a_guarded_pipeline_answers_alike_everywhere(cli, reviews, easy_file):
    last = FixedThresholdClassifier(LogisticRegression(), threshold=0.6)
    joblib.dump(model := fitted(last, reviews, (reviews.label == "good").astype(int)), "m.joblib")
    arguments = ["--dataset", easy_file, "--flagged", "bad", "--out", "guarded"]
    assert cli("guard", "m.joblib", "--with", "unicode,spelling", *arguments).exit_code == 0
    Path("m.joblib").unlink()
    run, texts = ta_defense.guard("guarded", "windows", out="more"), [*DISGUISED, *MIXED]
    expected = list(map(str, model.predict([*PLAIN, *MIXED])))

    predictor = Predictor(run)
    assert [guard.name for guard in predictor.guards] == ["unicode", "spelling", "windows"]
    assert predictor.guards[0].flagged == "0" and predictor.predict(texts) == expected
    np.testing.assert_allclose(predictor.probabilities(DISGUISED), model.predict_proba(PLAIN))
    assert [row["label"] for row in ta_defense.predict(run, texts)] == expected
    wrapper = runpy.run_path(str(run / "model.py"))["model"]
    assert list(map(str, wrapper(texts).argmax(1).tolist())) == expected
    assert "Correct 30/30" in textattack("eval", run, "-n", "-1")
    rows = evaluated(cli, run, run / "model.py", "--attacks", "fullwidth")
    assert [row["accuracy_under_attack"] for row in rows] == [1, 1]


def test_a_pipeline_object_is_stored_with_no_pickle(pipeline, cli):
    run = ta_defense.guard(pipeline, "unicode", out="runs/guarded")
    assert (run / "model.skops").is_file() and [s.name for s in find_victims(())] == ["guarded"]
    assert Predictor(run).predict(DISGUISED[:1]) == ["good"]
    assert "no PyTorch weights" in cli("train", "--recipe", "normal", "--model", run).stderr
    assert "is a file" in cli("guard", run, "--with", "unicode", "--out", run / "model.py/x").stderr
