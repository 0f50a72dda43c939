"""What a model must do to rank high: hold in every class, keep its accuracy, and be audited."""

import json
from pathlib import Path

import pytest
from records_support import write_record
from support import write_csv

import ta_defense
from ta_defense import InputError, rank


def rows_of(**options):
    return json.loads(rank(format="json", **options))


def places(**options):
    return list(dict.fromkeys((r["board"], r["rank"], r["model"]) for r in rows_of(**options)))


class Keywords(ta_defense.Victim):
    """It counts one word for each class, and answers `bad` where they are level."""

    labels = ("bad", "good")
    traits = ta_defense.Traits(batchable=True)

    def scores(self, texts):
        return [[self.count(text, "dull") + 0.5, self.count(text, "fine")] for text in texts]

    def count(self, text, word):
        return text.split().count(word)


class Leaning(Keywords):
    """It answers `bad` whenever it sees a word that it does not know."""

    def scores(self, texts):
        known = {"dull", "fine", "but", "the"}
        misspelt = [not known.issuperset(text.split()) for text in texts]
        plain = super().scores(texts)
        return [[1, 0] if odd else row for odd, row in zip(misspelt, plain, strict=True)]


def test_a_wrapper_that_leans_on_seeing_a_misspelling_does_not_outrank_its_base():
    # With a budget of one word in five, the base holds where it has two keywords to spare.
    good = ["fine fine fine but the", "fine but the the the", "fine the but the the"]
    bad = ["dull dull dull but fine", "dull but the the fine", "dull the but the fine"]
    rows = [(text, "good") for text in good] + [(text, "bad") for text in bad + bad[1:]]
    data = write_csv(Path("x.csv"), ["text", "label"], rows)
    base, leaning = ta_defense.evaluate(
        [Keywords(), Leaning()], "deepwordbug", dataset=data, max_words_changed=0.2
    )
    assert leaning["clean_accuracy"] == base["clean_accuracy"] == 1
    assert leaning["audited_accuracy"] > base["audited_accuracy"]
    assert (base["weak_class_accuracy"], leaning["weak_class_accuracy"]) == (1 / 5, 0)
    assert places() == [(1, 1, "Keywords"), (1, 2, "Leaning")]


def test_the_better_class_breaks_no_tie():
    write_record("leaning", {"pwws": "SB" * 10})
    write_record("plain", {"pwws": "B" * 20})
    assert places() == [(1, 1, "leaning"), (1, 1, "plain")]


def test_gains_and_ties_are_those_of_the_weak_class():
    trained = {"base": "lstm", "baseline": "normal"}
    for recipe, start in {"normal": "", "leans": "SB" * 50, "a": "S" * 60, "b": "S" * 56}.items():
        write_record(recipe, {"pwws": start.ljust(100, "B")}, recipe=recipe, **trained)
    rows = {row["model"]: row for row in rows_of()}
    gains = {name: rows[name]["of_group"]["comparison"] for name in ("a", "leans")}
    assert [(each["gain"], each["verdict"]) for each in gains.values()] == [
        (0.6, "better"),
        (0, "tie"),
    ]
    assert [row["ties_with_first"] for row in rows.values()] == [None, True, False, False]
    assert "| ≈2 | b | ▲56.0 |" in rank(format="md") and "| 3 | leans | ◐0.0 |" in rank(format="md")


def losing(name, points, survivors, **model):
    verdicts = ("S" * survivors).ljust(100 - points, "B") + "M" * points
    write_record(name, {"pwws": verdicts}, **model)


def test_losing_over_five_clean_points_puts_a_model_below_the_rest():
    trained = {"base": "lstm", "baseline": "normal"}
    for name, points, survivors in [("normal", 10, 2), ("five", 15, 20), ("six", 16, 60)]:
        losing(name, points, survivors, recipe=name, **trained)
    losing("stranger", 30, 40)
    assert [name for *_, name in places()] == ["stranger", "five", "normal", "six"]
    found = [(row["model"], row["rank"], row["band"]) for row in rows_of(against="normal")]
    assert found == [("five", 1, 1), ("normal", 2, 1), ("six", 3, 2), ("stranger", 4, 2)]
    for format in ("table", "md", "latex"):
        text = rank(format=format)
        assert "in the lower band" in text and "6.0 points less clean accuracy than normal" in text


def test_against_takes_the_path_that_eval_was_given_and_refuses_other_names(cli):
    losing("base.py", 0, 2)
    losing("guarded.py", 20, 40)
    result = cli("leaderboard", "--against", "models/base.py")
    assert "The baseline is base.py." in result.stdout and "↓80.0" in result.stdout
    result = cli("leaderboard", "--against", "bsae.py")
    assert result.exit_code == 2 and "Did you mean base.py" in result.stderr
    losing("base.py", 0, 2, fingerprint="abcdef")
    with pytest.raises(InputError, match=r"several rows.*'base\.py \(abcdef\)'"):
        rank(against="base.py")
    assert "The baseline is base.py (abcdef)" in rank(against="base.py (abcdef)")


def test_each_audit_has_its_own_table_and_a_model_may_be_in_both():
    write_record("old", {"pwws": "AAAA"})
    write_record("both", {"pwws": "AAAm"})
    write_record("both", {"pwws": "AAmm", "bae": "Ammm"}, audit=2)
    found = [(r["board"], r["audit_version"], r["model"], r["audited_accuracy"]) for r in rows_of()]
    assert found == [
        (1, 1, "old", 1),
        (1, 1, "both", 0.75),
        (2, 2, "both", 0.5),
        (2, 2, "both", 0.25),
    ]
    for format in ("table", "md", "latex"):
        text = " ".join(rank(format=format).split())
        marks = ["resources, audit 2", "by the older, kinder audit", "resources, audit 1"]
        assert sorted(marks, key=text.index) == marks


def test_a_figure_with_no_audit_is_shown_beside_the_newest_audit_and_not_ranked():
    write_record("old", {"pwws": "AAAA", "bae": "AAAA"})
    write_record("new", {"pwws": "AAmm", "bae": "AAmm"}, audit=2)
    write_record("hasty", {"pwws": "SSSS", "bae": "SSSS"})
    write_record("half", {"pwws": "AAAA", "bae": "SSSS"}, audit=2)
    assert places() == [(1, 1, "old"), (2, 1, "new"), (2, None, "half"), (2, None, "hasty")]
    assert "| - | half | ?100.0 | 34.2-100.0 | 100.0 | 100.0 | ?100.0 |" in rank(format="md")
