"""Which rows are compared, how sure each gain is, and what the answer says."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from records_support import write_record
from scipy.stats import bootstrap

from ta_defense import rank


def words(**options):
    return " ".join(rank(**options).split())


def rows_of(*paths):
    return json.loads(rank(paths, "json"))


def letters(right, yes="S", no="B"):
    return "".join(yes if each else no for each in right)


def run(recipe, held, base="lstm", **model):
    verdicts = {"pwws": ("S" * held).ljust(100, "B")}
    return write_record(f"{recipe}-{base}", verdicts, recipe=recipe, base=base, **model)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_each_base_model_has_the_table_that_its_records_give_alone(cli):
    lstm = [run("normal", 10), run("harden", 30)]
    bert = [run("normal", 40, "bert"), run("harden", 44, "bert")]
    write_record("stranger", {"bae": "S" * 100})
    tables = rank(format="md")
    for paths in (lstm, bert):
        assert rank(paths, "md").partition("### How to read")[0] in tables
    assert "| 1 | stranger |" in tables
    assert cli("leaderboard", "--together").stdout.count("rows of mr test") == 1
    found = {row["model"]: (row["rank"], row["rank_in_base"]) for row in rows_of(*lstm, *bert)}
    assert (found["harden-lstm"], found["normal-bert"]) == ((3, 1), (2, 2))


def test_a_users_models_share_one_table():
    write_record("acme/filter", {"pwws": "B" * 100})
    run("harden", 30, "acme/filter")
    write_record("rules.py", {"pwws": "SS" + "B" * 98})
    text = words()
    assert text.count("rows of mr test") == 1
    assert "clear of rules.py (2.0) and of acme/filter (+30.0 points" in text


def test_the_score_and_its_gain_have_the_intervals_of_a_plain_bootstrap():
    draws = np.random.default_rng(0).random((2, 2, 400)) < [[[0.3]], [[0.5]]]
    for recipe, (first, second) in zip(["normal", "harden"], draws, strict=True):
        verdicts = {"pwws": letters(first), "bae": letters(second)}
        write_record(recipe, verdicts, recipe=recipe, base="lstm", classes=[0] * 400)
    row = rows_of()[0]
    gains = (draws[1].mean(0) - draws[0].mean(0),)
    plain = bootstrap(gains, np.mean, n_resamples=2000, random_state=0).confidence_interval
    assert row["score_comparison"]["interval"] == pytest.approx(list(plain), abs=0.008)
    assert row["score_comparison"]["baseline_rate"] == pytest.approx(draws[0].mean())
    own = bootstrap((draws[1].mean(0),), np.mean, n_resamples=2000, random_state=0)
    low, high = row["score_interval"]
    assert own.confidence_interval.low - 0.02 < low < own.confidence_interval.low
    assert own.confidence_interval.high < high < own.confidence_interval.high + 0.02


def test_the_gain_over_transforms_counts_a_row_once_however_many_changed_it():
    draws = np.random.default_rng(0).random((2, 400)) < [[0.5], [0.7]]
    for recipe, right in zip(["normal", "harden"], draws, strict=True):
        outcomes = letters(right, "H")
        results = [{"attack": name, "title": name, "outcomes": outcomes} for name in "abcd"]
        transformed = {"ids": list(range(400)), "clean_accuracy": 1, "results": results}
        path = write_record(recipe, {"pwws": "B" * 400}, recipe=recipe, base="lstm")
        edit(path, attacks=[], transformed=transformed)
    row = rows_of()[0]
    gains = (draws[1].astype(float) - draws[0],)
    plain = bootstrap(gains, np.mean, n_resamples=2000, random_state=0).confidence_interval
    for comparison in (row["score_comparison"], row["of_group"]["comparison"]):
        assert comparison["interval"] == pytest.approx(list(plain), abs=0.008)
        assert comparison["verdict"] == "better"


def test_rows_that_all_agree_leave_room_for_a_gain():
    run("normal", 0)
    run("harden", 0)
    (gain,) = filter(None, (row["score_comparison"] for row in rows_of()))
    assert gain["interval"][1] > 3 / 50 and "No row leads" in words()


def test_the_answer_names_whom_the_leader_is_not_clear_of():
    for recipe, held in {"normal": 10, "harden": 60, "at": 58}.items():
        run(recipe, held)
    assert ", not clear of at-lstm, but clear of normal-lstm (+50.0 points" in words()


def test_the_answer_says_when_the_leader_holds_in_one_class():
    run("normal", 0)
    write_record("leaning", {"pwws": "SS" * 10 + "SB" * 35 + "BB" * 5}, recipe="a", base="lstm")
    assert "under PWWS it keeps 90.0% of no, and 20.0% of the rest" in words()
    assert [row["leans_to"] for row in rows_of()] == ["no", None]


def test_times_are_compared_only_on_the_same_hardware():
    run("normal", 10, training_seconds=100)
    path = run("harden", 60, training_seconds=300)
    assert "trains in 5 min (3.0 times as long)." in words()
    edit(path, hardware="another")
    assert "trains in 5 min." in words()


def test_the_clean_cost_comes_from_the_record_with_the_most_rows():
    for recipe, held, right in [("normal", 10, 900), ("harden", 60, 850)]:
        run(recipe, held)
        transformed = {"ids": list(range(1000)), "clean_accuracy": right / 1000, "results": []}
        transformed["clean_outcomes"] = ("h" * right).ljust(1000, "w")
        transformed["results"] = [{"attack": "ocr", "title": "Ocr", "outcomes": "H" * 1000}]
        path = write_record(f"{recipe}-lstm", {"pwws": "B" * 1000}, recipe=recipe, base="lstm")
        edit(path, attacks=[], transformed=transformed)
    under_attack = words().partition("on 1,000 rows of mr test")[0]
    assert "It gets 85.0% of 1,000 clean rows right (-5.0 points" in under_attack


def test_a_regression_tables_notes_say_each_thing_once():
    records = sorted(Path(__file__).parents[2].glob("leaderboard/*/*stsb*.json"))
    text = rank(records, detail=True)
    notes = {line for line in text.splitlines() if " holds " in line}
    assert notes == {
        "A prediction holds if it stays within 1 of the prediction for the unchanged text."
    }
    assert len(re.findall(r"SwapAnt\b.* not run: ", text)) == 1
    assert "Pearson" in rank(records) and "accuracy" not in text.lower()
