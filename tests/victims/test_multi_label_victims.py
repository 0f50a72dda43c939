"""A multi-label victim is attacked on one label, at that label's own threshold."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import log_of, write_csv

import ta_defense
from ta_defense import InputError, Traits, Victim
from ta_defense.victims.fitting_guards import guards_for
from ta_defense.victims.guarded import GuardedSpec
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.spec import Loading

THINGS = ["film", "plot", "cast", "music", "ending", "script"]
KINDS = {"fine": (0, 0), "rotten": (1, 0), "bargain": (0, 1), "rotten bargain": (1, 1)}
ROWS = [(f"{kind} {thing}", *marks) for thing in THINGS for kind, marks in KINDS.items()]
QUICK = {"attacks": "deepwordbug", "audit": False}


class Moderation(Victim):
    """Where both labels hold, `spam` is the higher, so a softmax would never say `rude`."""

    labels = ("rude", "spam")

    def __init__(self, **thresholds):
        self.thresholds = thresholds

    def scores(self, texts):
        return [[0.4 if "rotten" in t else 0.1, 0.9 if "bargain" in t else 0.2] for t in texts]


class GivesLogits(Moderation):
    traits = Traits("logits", multi_label=True)

    def scores(self, texts):
        chances = np.array(super().scores(texts))
        return np.log(chances / (1 - chances))


class GivesLabels(Moderation):
    traits = Traits("labels", multi_label=True)

    def scores(self, texts):
        return [["rude"] * ("rotten" in t) + ["spam"] * ("bargain" in t) for t in texts]


@pytest.fixture
def data():
    return write_csv(Path("posts.csv"), ["text", "rude", "sales"], ROWS)


def figures(row):
    return row["n"], row["clean_accuracy"], row["false_positive_rate"]


@pytest.mark.parametrize("kind", [Moderation, GivesLogits, GivesLabels])
def test_one_label_is_attacked_whatever_the_others_score(data, kind):
    (row,) = ta_defense.evaluate(kind(rude=0.3), "deepwordbug", dataset=data, flagged="rude")
    assert figures(row) == (12, 1, 0) and row["accuracy_under_attack"] == 0
    assert all("rotten" not in line["perturbed"][0] for line in log_of(row))


@pytest.mark.parametrize(
    ("own", "options", "expected"),
    [
        ({}, {}, (12, 0, 0)),
        ({"rude": 0.4}, {}, (12, 1, 0)),
        ({"rude": 0.4}, {"threshold": 0.05}, (12, 1, 1)),
        ({}, {"false_positive_rate": 0.25}, (12, 1, 0)),
    ],
)
def test_the_threshold_is_the_given_one_or_its_own_or_a_half(data, own, options, expected):
    (row,) = ta_defense.evaluate(
        Moderation(**own), dataset=data, flagged="rude", **QUICK, **options
    )
    assert figures(row) == expected


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (("0", "1"), {"flagged": "spam"}),
        (("ham", "spam"), {"flagged": "spam"}),
        (("mail", "junk"), {"flagged": "junk", "label_map": {"junk": "spam"}}),
    ],
)
def test_a_plain_file_of_two_classes_stands_for_one_label(names, options):
    data = write_csv(Path("x.csv"), ["text", "label"], [(t, names[spam]) for t, _, spam in ROWS])
    (row,) = ta_defense.evaluate(Moderation(), dataset=data, **QUICK, **options)
    assert figures(row) == (12, 1, 0)


def test_a_model_of_two_classes_faces_one_label_of_the_data(data):
    class Rudeness(Victim):
        labels = ("rude", "polite")

        def scores(self, texts):
            return [[0.8, 0.2] if "rotten" in text else [0.3, 0.7] for text in texts]

    (row,) = ta_defense.evaluate(Rudeness(), dataset=data, flagged="rude", **QUICK)
    assert figures(row) == (12, 1, 0)
    plain = write_csv(Path("x.csv"), ["text", "label"], [row[:2] for row in ROWS])
    with pytest.raises(InputError, match="Unknown label 'rude'"):  # Its class 1 is `polite`.
        ta_defense.evaluate(Rudeness(), dataset=plain, flagged="rude", **QUICK)


def test_two_labels_on_the_same_rows_share_no_result_and_no_board(cli):
    rows = [(text, int(rude and spam)) for text, rude, spam in ROWS]
    data = write_csv(Path("x.csv"), ["text", "label"], rows)
    rude, spam = (
        ta_defense.evaluate(Moderation(), dataset=data, flagged=label, **QUICK)[0]
        for label in ("rude", "spam")
    )
    assert (rude["clean_accuracy"], spam["clean_accuracy"]) == (0, 1)
    ranked = json.loads(cli("leaderboard", "--format", "json").stdout)
    assert [row["board"] for row in ranked] == [1, 2]


def test_the_examples_that_broke_a_label_are_a_challenge_for_it(data, cli):
    ta_defense.evaluate(Moderation(rude=0.3), dataset=data, flagged="rude", **QUICK)
    assert cli("examples", "--out", "found.csv").exit_code == 0
    for threshold, held in [(0.3, 0), (0.05, 1)]:
        (row,) = ta_defense.evaluate(
            Moderation(rude=threshold), challenge="found.csv", flagged="rude"
        )
        assert row["accuracy_under_attack"] == held


@pytest.mark.parametrize(
    ("victim", "options", "complaint"),
    [
        (Moderation(), {}, "multi-label data.*--flagged LABEL.*rude, sales"),
        (Moderation(), {"label_column": "rude"}, "multi-label model.*--flagged LABEL.*rude, spam"),
        (Moderation(), {"flagged": "sales"}, "'sales'.*rude, spam.*--label-map"),
        (Moderation(), {"label_column": "rude", "flagged": "1"}, "'1'.*rude, spam"),
        (Moderation(rdue=0.3), {"flagged": "rude"}, "among the thresholds 'rdue'"),
        (Moderation(rude=30), {"flagged": "rude"}, "between 0 and 1"),
    ],
)
def test_a_label_that_is_missing_or_wrong_is_refused(data, victim, options, complaint):
    with pytest.raises(InputError, match=complaint):
        ta_defense.evaluate(victim, dataset=data, **QUICK, **options)


@pytest.mark.parametrize("kind", [Moderation, GivesLogits, GivesLabels])
def test_guards_keep_the_labels_apart(kind):
    (spec,) = find_victims(kind(rude=0.3))
    spec = GuardedSpec.around(spec, guards_for(spec, "unicode", flagged="rude"), "guarded")
    texts = ["rot\u200bten bargain", "fine bargain"]
    victim = replace(spec, loading=Loading(tuple(texts), label="rude")).load("cpu")
    assert victim.predictions(texts) == [1, 0]
    if kind is not GivesLabels:
        leads = np.diff(victim.search_logits(texts))[:, 0]
        np.testing.assert_allclose(1 / (1 + np.exp(-leads)), [0.4, 0.1])


def test_a_function_has_thresholds_of_its_own(data):
    def moderate(texts):
        return [{"rude": 0.4 if "rotten" in text else 0.1, "spam": 0.9} for text in texts]

    moderate.thresholds = {"rude": 0.3}
    (row,) = ta_defense.evaluate(moderate, dataset=data, flagged="rude", **QUICK)
    assert figures(row) == (12, 1, 0)


def test_a_score_beside_a_fixed_bar_is_one_of_classes():
    class Bar(Moderation):
        def scores(self, texts):
            return [[0.3, 0.4 if "bargain" in text else 0.2] for text in texts]

    data = write_csv(Path("x.csv"), ["text", "label"], [(text, spam) for text, _, spam in ROWS])
    (row,) = ta_defense.evaluate(Bar(), dataset=data, **QUICK)
    assert (row["n"], row["clean_accuracy"]) == (24, 1)


def test_attack_takes_one_label_from_a_text():
    (result,) = ta_defense.attack(Moderation(), "rotten bargain", "deepwordbug", flagged="spam")
    assert (result["before"], result["after"]) == ("spam", "not spam")
