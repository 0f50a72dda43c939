"""Grouping, ranking and comparing result records."""

import csv
import io
import json
import re
from pathlib import Path
from statistics import stdev

import pytest
from records_support import write_record
from scipy.stats import binomtest, ttest_ind

from ta_defense import rank


def rows_of(cli):
    return json.loads(cli("leaderboard", "--format", "json").stdout)


def places(cli):
    return list(dict.fromkeys((row["board"], row["rank"], row["model"]) for row in rows_of(cli)))


def words(text):
    return " ".join(text.split())


def test_models_are_ranked_on_the_attacks_that_all_faced(cli):
    write_record("weak", {"pwws": "SBBB", "bae": "SSSS"})
    write_record("strong", {"pwws": "SSBB"})
    write_record("equal", {"pwws": "BBSS"})
    assert places(cli) == [(1, 1, "equal"), (1, 1, "strong"), (1, 3, "weak")]
    table = cli("leaderboard").stdout
    assert "3 weak 0.0 0.0-65.8 100.0 100.0" in words(table) and "under PWWS" in table
    assert "not run" in table and "BAE*" in table and "substitute resources" in table


def test_one_models_records_join_into_one_row_with_what_survives_every_attack(cli):
    write_record("model", {"pwws": "SSBB"})
    write_record("model", {"bae": "BSSS"})
    assert re.search(r"1 model 50\.0 \S+ 100\.0 50\.0 50\.0", words(rank()))
    assert "model All attacks 25.0" in words(rank(detail=True))
    exported = next(csv.DictReader(io.StringIO(rank(format="csv"))))
    assert float(exported["group_survives_all"]) == rows_of(cli)[0]["all"]["rate"] == 0.25


@pytest.mark.parametrize(
    "other", [{"ids": (0, 1, 2, 9)}, {"resources": "reference"}, {"threshold": 0.5}]
)
def test_unlike_results_never_share_a_table(cli, other):
    write_record("one", {"bae": "SBBB"})
    write_record("two", {"bae": "SSBB"}, **other)
    assert places(cli) == [(1, 1, "one"), (2, 1, "two")]


def test_the_audited_figure_ranks_and_a_fall_is_flagged(cli):
    write_record("sharp", {"pwws": "Ammm"})
    write_record("sound", {"pwws": "AABM"})
    write_record("stuck", {"pwws": "AAAM"}, only_predicts="yes")
    assert places(cli) == [(1, 1, "sound"), (1, 2, "sharp"), (1, None, "stuck")]
    table = words(cli("leaderboard", "--detail").stdout)
    assert "2 sharp !0.0" in table and "sharp PWWS 100.0 51.0-100.0 25.0 4.6-69.9 margin" in table
    assert "margin is the same search scored" in table
    assert "stuck: it only ever predicts yes" in table and "sharp PWWS no 2 50.0" in table
    interval = binomtest(1, 4).proportion_ci(method="wilson")
    assert rows_of(cli)[1]["intervals"]["audited_accuracy"] == pytest.approx(list(interval))


def trained(recipe, seed, survivors, **more):
    verdicts = {"pwws": "S" * survivors + "B" * (100 - survivors)}
    more["classes"] = [0] * 100
    return write_record(f"{recipe}{seed}", verdicts, recipe=recipe, base="lstm", seed=seed, **more)


def test_a_note_on_most_rows_of_a_base_model_names_the_exceptions():
    for recipe in ("normal", "a", "b", "c", "d"):
        trained(recipe, 0, 10, notes=["it is odd"] * (recipe != "normal"))
    write_record("apart", {"pwws": "B" * 100}, recipe="a", base="cnn", seed=0)
    assert "each row on lstm (not normal0): it is odd." in words(rank())


def test_seeds_are_grouped_and_a_gain_within_their_spread_is_a_tie(cli):
    for seed, counts in enumerate([(10, 40, 12), (11, 42, 60), (12, 41, 30)]):
        for recipe, count in zip(["normal", "steady", "lucky"], counts, strict=True):
            trained(recipe, seed, count)
    trained("steady", 3, 90, training="other settings")
    found = {row["group"]: row["of_group"] for row in rows_of(cli)}
    lucky, steady = found["lucky on lstm, 3 seeds"], found["steady on lstm, 3 seeds"]
    assert (lucky["rate"], lucky["spread"]) == pytest.approx((0.34, stdev([0.12, 0.6, 0.3])))
    assert [each["comparison"]["verdict"] for each in (lucky, steady)] == ["tie", "better"]
    assert found["steady3"]["spread"] is None
    # Welch's interval over the seeds is wider here than that over the rows.
    welch = ttest_ind([0.12, 0.6, 0.3], [0.1, 0.11, 0.12], equal_var=False).confidence_interval()
    assert lucky["comparison"]["interval"] == pytest.approx(list(welch))
    table = words(cli("leaderboard", "--detail").stdout)
    assert "±24.2 11.0 tie +23.0" in table and "the mean of 3 training seeds" in table


def test_a_gain_in_every_seed_stays_clear_among_many_comparisons(cli):
    counts = {"normal": (1, 2, 3), "good": (26, 35, 42)} | dict.fromkeys("abcde", (2, 3, 1))
    for recipe, of_seeds in counts.items():
        for seed, count in enumerate(of_seeds):
            trained(recipe, seed, count)
    good = next(row for row in rows_of(cli) if row["model"] == "good0")["of_group"]["comparison"]
    welch = ttest_ind(counts["good"], counts["normal"], equal_var=False).pvalue
    assert welch > 0.05 / 5, "Holm's correction would have made this a tie."
    assert (good["p_value"], good["p_over_seeds"]) == pytest.approx((welch, welch))
    assert good["verdict"] == "better"


def test_a_gain_that_stands_alone_is_a_tie_among_many_comparisons(cli):
    def comparison():
        return next(r for r in rows_of(cli) if r["model"] == "good0")["of_group"]["comparison"]

    trained("normal", 0, 10)
    trained("good", 0, 17)
    assert comparison()["p_value"] == pytest.approx(2 * binomtest(7, 7).pvalue)  # And the clean.
    assert comparison()["verdict"] == "better"
    trained("other", 0, 11)
    assert comparison()["verdict"] == "tie"


def test_a_row_shows_its_command_and_what_stood_in(cli):
    notes = ["its word vectors (x) are a substitute for GloVe", "trained on 5 of 9 rows"]
    origin = {"suite": "a`b|c.yaml", "cell": "siwcon-lstm-mr-seed0"}
    write_record("one", {"pwws": "SSBB"}, recipe="siwcon", base="lstm", notes=notes, origin=origin)
    write_record("two", {"pwws": "SBBB"})
    command = "ta-defense bench 'a`b|c.yaml' --only siwcon-lstm-mr-seed0"
    assert command in rank(detail=True) and command not in rank()
    assert [row["command"] for row in rows_of(cli)] == [command, None]
    assert r"| ta-defense bench 'a\`b\|c.yaml' --only" in rank(format="md")
    for format in ("table", "md", "latex"):
        assert all(f"siwcon on lstm: {note}." in rank(format=format) for note in notes)


def test_clean_accuracy_is_compared_where_only_transforms_ran(cli):
    for recipe, letters in {"normal": "h" * 5 + "w" * 15, "dpm": "h" * 15 + "w" * 5}.items():
        path = write_record(recipe, {"pwws": "B" * 20}, recipe=recipe, training_seconds=1)
        record = json.loads(path.read_text()) | {"attacks": []}
        record["transformed"] |= {"clean_accuracy": letters.count("h") / 20}
        record["transformed"] |= {"clean_outcomes": letters}
        path.write_text(json.dumps(record))
    assert "▲75.0" in rank() and "Score: accuracy (%) under Typos" in rank()


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        (lambda text: text[:40], "Cannot read"),
        (lambda text: "[]", "not valid"),
        (lambda text: text.replace("SBBB", "SB"), "different numbers of rows"),
        (lambda text: text.replace('"format_version": 4', '"format_version": 99'), "Upgrade"),
        (lambda text: "[" * 10**6, "nested"),
    ],
)
def test_each_damaged_or_newer_record_is_named(cli, damage, advice):
    fine = write_record("fine", {"pwws": "SBBB"}).read_text()
    for name in ("bad", "worse"):
        Path(f"results/{name}.json").write_text(damage(fine))
    result = cli("leaderboard")
    assert result.exit_code == 2 and advice in result.stderr
    assert "bad.json" in result.stderr and "worse.json" in result.stderr
