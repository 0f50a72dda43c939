"""Multi-label training, against scikit-learn's metrics and a sigmoid that is written out."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sklearn.metrics import accuracy_score, f1_score
from support import evaluated, textattack, write_csv

import ta_defense
from ta_defense import InputError, Predictor
from ta_defense.defenses.base import label_losses
from ta_defense.inference.run_folder import read_run
from ta_defense.training.step import defended_loss

LABELS = ["music", "praise", "story"]
SMALL = {"epochs": 3, "batch_size": 8, "learning_rate": 3e-3}


@pytest.fixture(scope="module")
def data(tmp_path_factory, easy_file):
    """The easy reviews, with every seventh `praise` wrong, so that no threshold is perfect."""
    reviews = ta_defense.load_dataset(easy_file).splits["all"]
    rows = [
        (text, int("music" in text), row.label ^ (row.id % 7 == 0), int(is_story))
        for row in reviews
        for text in row.texts
        for is_story in ["plot" in text or "script" in text]
    ]
    return write_csv(tmp_path_factory.mktemp("data") / "aspects.csv", ["text", *LABELS], rows)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, data, encoders):
    root = tmp_path_factory.mktemp("multi")
    return {
        name: ta_defense.train("normal", model=model, dataset=data, out=root / name, settings=SMALL)
        for name, model in {"cnn": "cnn", "bert": encoders["bert"]}.items()
    }


def rows_of(folder, job):
    """Return a job's texts, their true marks, and the sigmoids of the model's logits."""
    run = read_run(folder)
    rows = run.data.partition.rows(run.load_dataset(), job)[1]
    texts = [row.input for row in rows]
    chances = 1 / (1 + np.exp(-Predictor(folder).logits(texts)))
    return texts, np.array([row.label for row in rows]), chances


def thresholds(folder):
    stored = json.loads((folder / "config.json").read_text())["label_thresholds"]
    return np.array([stored[label] for label in LABELS])


def test_the_loss_is_binary_cross_entropy():
    logits, marks = torch.tensor([[2.0, -1, 0.5], [0, 3, -4]]), torch.tensor([[1, 1, 0], [0, 0, 0]])
    p = 1 / (1 + torch.exp(-logits))
    expected = -(marks * p.log() + (1 - marks) * (1 - p).log()).sum(1)
    torch.testing.assert_close(label_losses(logits, marks), expected)


@pytest.mark.parametrize("name", ["cnn", "bert"])
def test_thresholds_and_the_epoch_are_the_best_on_validation(trained, name):
    _, truth, chances = rows_of(trained[name], "validation")
    reached = f1_score(truth, chances >= thresholds(trained[name]), average=None)
    best = [
        max(f1_score(y, p >= cut) for cut in p) for y, p in zip(truth.T, chances.T, strict=True)
    ]
    assert reached == pytest.approx(best)
    assert max(epoch["macro_f1"] for epoch in read_run(trained[name]).epochs) == np.mean(best) > 0.7


@pytest.mark.parametrize("name", ["cnn", "bert"])
def test_the_run_predicts_and_is_scored_at_its_thresholds(trained, name):
    folder = trained[name]
    texts, truth, chances = rows_of(folder, "test")
    given = chances >= thresholds(folder)
    assert read_run(folder).test == pytest.approx(
        {
            "macro_f1": f1_score(truth, given, average="macro"),
            "micro_f1": f1_score(truth, given, average="micro"),
            "exact_match": accuracy_score(truth, given),
        }
    )
    names = [np.array(LABELS)[row].tolist() for row in given]
    assert Predictor(folder).predict(texts) == names
    assert [row["labels"] for row in ta_defense.predict(folder, texts)] == names


def test_a_pipeline_gives_the_same_sigmoids(trained):
    texts, _, chances = rows_of(trained["bert"], "test")
    classify = transformers.pipeline("text-classification", str(trained["bert"]), top_k=None)
    piped = [{each["label"]: each["score"] for each in row} for row in classify(texts)]
    np.testing.assert_allclose([[row[n] for n in LABELS] for row in piped], chances, atol=1e-5)


def test_eval_attacks_the_runs_test_rows_at_the_labels_threshold(cli, trained):
    _, truth, chances = rows_of(trained["cnn"], "test")
    has, given = truth[:, 1] == 1, chances[:, 1] >= thresholds(trained["cnn"])[1]
    quick = ["--flagged", "praise", "--attacks", "deepwordbug", "--no-audit"]
    (row,) = evaluated(cli, trained["cnn"], *quick)
    assert (row["n"], row["errors"]) == (has.sum(), 0)
    assert row["clean_accuracy"] == pytest.approx(given[has].mean())
    assert row["false_positive_rate"] == pytest.approx(given[~has].mean())


def test_gradients_are_those_of_the_one_label(trained):
    text, predictor = "the music was great", Predictor(trained["cnn"])
    found = ta_defense.load(trained["cnn"], flagged="story").get_grad(text)["gradient"]
    ids = torch.tensor(predictor.tokenizer([text])["input_ids"])
    vectors = predictor.model.embeddings(ids).detach().requires_grad_()
    (slope,) = torch.autograd.grad(predictor.model(inputs_embeds=vectors).logits[0, 2], vectors)
    assert np.corrcoef(found.ravel(), slope.ravel())[0, 1] == pytest.approx(1, abs=1e-4)


def test_textattack_attacks_the_label_that_the_environment_names(trained, monkeypatch):
    folder = trained["cnn"]
    with pytest.raises(ValueError) as failure:  # TextAttack shows our error above its own.
        textattack("eval", folder)
    assert re.search("TA_DEFENSE_FLAGGED.*music, praise, story", str(failure.value.__context__))
    monkeypatch.setenv("TA_DEFENSE_FLAGGED", "praise")
    _, truth, chances = rows_of(folder, "test")
    right = ((chances >= thresholds(folder)) == truth)[:, 1]
    assert f"Correct {right.sum()}/{len(right)}" in textattack("eval", folder, "-n", len(right))


def test_a_trained_head_is_kept_and_its_labels_matched_by_name(trained, data):
    rows = [(row.input, *row.label) for row in ta_defense.load_dataset(data).splits["all"]]
    renamed = write_csv(data.with_name("renamed.csv"), ["text", "sound", "liked", "story"], rows)
    folder = ta_defense.train(
        "normal",
        model=trained["cnn"],
        dataset=renamed,
        label_map={"sound": "music", "liked": "praise"},
        settings={"epochs": 1, "train_rows": 20, "learning_rate": 1e-9},
    )
    run, before = read_run(folder), read_run(trained["cnn"])
    assert run.labels == LABELS and run.epochs[0]["macro_f1"] > before.test["macro_f1"] - 0.15


def test_defenses_that_use_the_tasks_loss_train(data):
    settings = SMALL | {"epochs": 1, "batch_size": 16, "freelb.steps": 2}
    folder = ta_defense.train("freelb+flooding", model="cnn", dataset=data, settings=settings)
    assert read_run(folder).test["macro_f1"] > 0.7


def test_a_defense_with_a_flagged_label_is_shown_two_classes(trained):
    class Twice(ta_defense.Defense):
        flagged: str = "praise"

        def loss(self, step, loss):
            return loss + step.task_loss(step.forward(step.batch)[0]) + step.task_loss(step.logits)

    predictor = Predictor(trained["bert"])
    texts, truth, chances = rows_of(trained["bert"], "test")
    loss, _ = defended_loss(
        predictor.model,
        predictor.tokenizer,
        [Twice()],
        inputs=texts,
        targets=torch.tensor(truth),
        is_adversarial=torch.zeros(len(texts), dtype=torch.bool),
        adversarial_weight=1.0,
        row_losses=label_losses,
    )
    of_labels = -np.log(np.where(truth, chances, 1 - chances)).mean(0)
    assert loss.item() == pytest.approx(of_labels @ [1, 3, 1], rel=1e-4)
    assert list(predictor.labels) == LABELS


def test_harden_takes_one_label(data):
    options = {"model": "cnn", "dataset": data, "settings": SMALL | {"epochs": 1}}
    with pytest.raises(InputError, match="Add --flagged LABEL"):
        ta_defense.train("harden", **options)
    run = read_run(ta_defense.train("harden", flagged="praise", **options))
    assert run.labels == LABELS and run.test["macro_f1"] > 0.7
    assert "selection" not in run.epochs[0]


@pytest.mark.parametrize("recipe", ["siwcon", "at", "label-smoothing", "certified"])
def test_other_recipes_are_refused_by_name(data, recipe):
    name = {"at": "AdversarialTraining"}.get(recipe, recipe.replace("-", ""))
    with pytest.raises(InputError, match=f"(?i){name} cannot train on multi-label data"):
        ta_defense.train(recipe, model="cnn", dataset=data)


def test_an_exports_card_has_each_labels_records_but_none_without_labels(trained, monkeypatch):
    monkeypatch.setattr("ta_defense.exporting.folder.check_export", lambda *_: "")
    run = trained["cnn"]
    ta_defense.evaluate(run, "fullwidth", flagged="music", n=3, out="results")
    inbox = write_csv(Path("inbox.csv"), ["text"], [[text] for text in rows_of(run, "test")[0]])
    ta_defense.scan(run, dataset=inbox, flagged="music", attacks="fullwidth", n=3, out="results")
    card = (ta_defense.export(run, "transformers", out="shipped") / "README.md").read_text()
    assert "FullWidth" in card and "inbox" not in card
