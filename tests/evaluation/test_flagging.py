"""A filter is attacked on its flagged class, and pays for what it flags of the others."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from support import log_of, write_csv

import ta_defense
from ta_defense import InputError
from ta_defense.inference.run_folder import read_run
from ta_defense.records.schema import read_record

HEADER = ["text", "label"]
HAM = [(f"hello friend {n}", "ham") for n in range(100)]
SPAM = [(f"winning prize {n}", "spam") for n in range(80, 120, 5)]


def number(text):
    """Read a text's number, which is how much like spam it is."""
    return max((int(word) for word in text.split() if word.isdecimal()), default=0)


class Filter(ta_defense.Victim):
    labels = ("ham", "spam")
    traits = ta_defense.Traits(batchable=True)

    def __init__(self, start=90, shape=np.array):
        self.start, self.shape = start, shape

    def scores(self, texts):
        return self.shape([[0, (number(text) - self.start + 0.5) / 10] for text in texts])


class Eager(Filter):
    """It flags all but a few texts."""


class Labelling(Filter):
    traits = ta_defense.Traits(outputs="labels")

    def scores(self, texts):
        return ["spam" if number(text) >= 90 else "ham" for text in texts]


@pytest.fixture
def mail():
    return write_csv(Path("mail.csv"), HEADER, HAM + SPAM)


def scored_numbers(row, rows=HAM + SPAM):
    return [number(rows[id][0]) for id in read_record(Path(row["record"])).false_positives.ids]


@pytest.mark.parametrize("option", ["flagged", "only_label"])
def test_the_flagged_class_is_attacked_and_the_others_give_the_false_positives(mail, option):
    options = {option: "SPAM", "n": 4, "audit": False}
    attacked, transformed = ta_defense.evaluate(
        Filter(), "deepwordbug,typos", dataset=mail, **options
    )
    assert list(attacked["classes"]) == ["spam"]
    assert all("prize" in line["original"][0] for line in log_of(attacked))
    assert attacked["weak_class_accuracy"] == attacked["accuracy_under_attack"]
    interval = binomtest(10, 100).proportion_ci(method="wilson")
    for row in (attacked, transformed):
        assert (row["false_positive_rate"], row["other_rows"]) == (0.1, 100)
        assert row["intervals"]["false_positive_rate"] == pytest.approx(list(interval))
    for format in ("table", "md", "latex", "html"):
        assert "False positives" in ta_defense.rank(format=format)


def test_evasions_alone_show_the_false_positives_too(mail):
    ta_defense.evaluate(Filter(), "evasions", dataset=mail, flagged="spam")
    assert re.search(r"False positives\n.*\nFilter .* 10\.0\n", ta_defense.rank())


def test_with_no_flagged_class_there_is_no_such_rate(mail):
    (row,) = ta_defense.evaluate(Filter(), "typos", dataset=mail, n=5)
    assert row["false_positive_rate"] is None and "False positives" not in ta_defense.rank()


def test_of_three_classes_only_the_flagged_one_is_a_false_positive_and_so_is_an_error():
    class Three(Filter):
        labels = ("ham", "news", "spam")

        def scores(self, texts):
            assert "story 7" not in texts
            return [np.eye(3)[number(text) % 3] * 2 for text in texts]

    rows = [("hello 0", "ham"), ("hello 1", "ham"), ("hello 2", "ham"), ("prize 2", "spam")]
    rows += [("story 4", "news"), ("story 7", "news")]
    data = write_csv(Path("x.csv"), HEADER, rows)
    (row,) = ta_defense.evaluate(Three(), "typos", dataset=data, flagged="spam")
    assert row["false_positive_rate"] == 2 / 5


def test_a_filter_that_flags_all_or_nearly_all_does_not_win(mail):
    class Everything(Filter):
        pass

    models = [Everything(-1), Eager(3), Filter(100)]
    ta_defense.evaluate(models, "typos", dataset=mail, flagged="spam")
    rows = json.loads(ta_defense.rank(format="json"))
    assert [(row["model"], row["rank"]) for row in rows] == [
        ("Filter", 1),
        ("Eager", 2),
        ("Everything", None),
    ]
    assert rows[1]["score"] > rows[0]["score"]
    assert "Eager: it has 97.0 points more false positives than Filter" in ta_defense.rank()


@pytest.mark.parametrize(
    "shape",
    [
        lambda rows: 1e-8 * np.array(rows),
        lambda rows: softmax(rows, 1).astype(np.float32),
        lambda rows: softmax(50 * np.array(rows), 1),
    ],
)
def test_models_that_order_texts_alike_get_one_operating_point(mail, shape):
    options = {"dataset": mail, "flagged": "spam", "false_positive_rate": 0.1}
    rows = ta_defense.evaluate([Filter(), Eager(30, shape)], "typos", **options)
    scored = scored_numbers(rows[0])
    aside = sorted(set(range(100)) - set(scored))
    assert len(aside) == 50 and scored == scored_numbers(rows[1])
    for row in rows:
        assert row["calibration"]["false_positives"] == 4
        assert row["false_positive_rate"] == sum(n > aside[-5] for n in scored) / 50
    first, second = json.loads(ta_defense.rank(format="json", against="Filter"))
    assert first["band"] == second["band"] == 1
    assert first["board"] == second["board"] and first["rank"] == second["rank"]


def test_the_first_class_can_be_flagged_and_attacks_face_the_threshold():
    class Reversed(Filter):
        labels = ("spam", "ham")

        def scores(self, texts):
            return super().scores(texts)[:, ::-1]

    Path("data").mkdir()
    write_csv(
        Path("data/validation.csv"), HEADER, [(f"hi {n}", "ham") for n in range(99)] + SPAM[:1]
    )
    write_csv(Path("data/test.csv"), HEADER, HAM + SPAM[1:])
    options = {"dataset": "data", "flagged": "spam", "audit": False}
    ta_defense.evaluate(Reversed(10), "deepwordbug", **options)
    (row,) = ta_defense.evaluate(Reversed(10), "deepwordbug", false_positive_rate=0.05, **options)
    assert (row["calibration"]["source"], row["calibration"]["rows"]) == ("validation", 99)
    # The fifth highest of the validation rows is 94.
    assert (row["false_positive_rate"], row["clean_accuracy"]) == (5 / 100, 5 / 7)
    broken = [line for line in log_of(row) if line["verdict"] == "broken"]
    assert broken and all(number(line["perturbed"][0]) <= 94 for line in broken)
    assert {each["board"] for each in json.loads(ta_defense.rank(format="json"))} == {1, 2}


def test_a_runs_threshold_is_set_on_the_rows_that_it_held_out_for_validation(runs):
    (row,) = ta_defense.evaluate(runs["lstm"], "typos", flagged="bad", false_positive_rate=0.2)
    held_out = read_run(runs["lstm"]).data.partition.held_out
    assert row["calibration"]["source"] == "validation"
    assert row["calibration"]["rows"] == len(held_out["validation"]) // 2
    assert set(read_record(Path(row["record"])).false_positives.ids) < set(held_out["test"])


@pytest.mark.parametrize("step", [3, 20, 60, 1000])
def test_tied_scores_never_exceed_the_rate(mail, step):
    class Coarse(Filter):
        def scores(self, texts):
            return [[-0.5, number(text) // step] for text in texts]

    options = {"dataset": mail, "flagged": "spam", "false_positive_rate": 0.1}
    (row,) = ta_defense.evaluate(Coarse(), "typos", **options)
    aside = set(range(100)) - set(scored_numbers(row))
    flagged = sum(n // step + 0.5 > row["calibration"]["margin"] for n in aside)
    assert flagged == row["calibration"]["false_positives"] <= math.floor(0.1 * len(aside))


@pytest.mark.parametrize(
    ("model", "options", "complaint"),
    [
        (Filter(), {"flagged": "spma"}, "Did you mean spam"),
        (Filter(), {"only_label": "ham"}, "different classes"),
        (Filter(), {"flagged": None}, "Add --flagged"),
        (Filter(), {"threshold": 0.5}, "Leave out --threshold"),
        (Filter(), {"challenge": "mail.csv"}, "no threshold for a challenge"),
        (Filter(), {"false_positive_rate": 1}, "0.01 for 1%"),
        (Filter(), {"false_positive_rate": 0.01}, "needs 100 rows.*can spare 50"),
        (Labelling(), {}, "Labelling: .* gives labels"),
        (Eager(shape=lambda rows: np.eye(2)[np.argmax(rows, 1)]), {}, "Eager: .* gives labels"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_work(mail, model, options, complaint):
    options = {"flagged": "spam", "false_positive_rate": 0.1} | options
    with pytest.raises(InputError, match=complaint):
        ta_defense.evaluate([Filter(50), model], "typos", dataset=mail, **options)
    assert not list(Path().glob("results/*"))
