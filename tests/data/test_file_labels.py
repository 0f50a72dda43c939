"""Which column holds the labels, and which labels are one class."""

import json
from pathlib import Path

import pytest
from support import write_csv

from ta_defense import InputError, load_dataset
from ta_defense.data.label_matching import match_labels


def loaded(content, name="x.csv", **reading):
    Path(name).write_text(content, encoding="utf-8")
    return load_dataset(name, **reading)


def with_labels(cells, column="label", **reading):
    rows = [(f"text {number}", cell) for number, cell in enumerate(cells)]
    return load_dataset(write_csv(Path("x.csv"), ["text", column], rows), **reading)


def labels_of(dataset):
    return [dataset.labels[row.label] for row in dataset.splits["all"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["+", "-", "0", "+", "-"],
        ["++", "-", "--"],
        ["1.1", "1.10", "1.2", "2.1"],
        ["010", "10", "0010", "20"],
        ["1e2", "100", "1_00"],
        ["12345678901234567890", "12345678901234567891"],
    ],
)
def test_labels_that_differ_stay_apart(cells):
    assert labels_of(with_labels(cells)) == cells


def test_unquoted_codes_in_json_stay_apart():
    lines = '{"text": "a", "label": 1.1}\n{"text": "b", "label": 1.10}\n'
    assert labels_of(loaded(lines, "x.jsonl")) == ["1.1", "1.10"]


def test_scores_with_trailing_zeros_stay_scores():
    for cells, column in [(["0.5", "0.50", "1"], "label"), (["1.1", "1.10", "2"], "score")]:
        scores = [row.label for row in with_labels(cells, column).splits["all"]]
        assert scores == [float(cell) for cell in cells]


def test_labels_that_could_be_scores_or_codes_need_the_task():
    cells = ["1.5", "1.50", "2.75"]
    with pytest.raises(InputError, match=r"1\.5 and 1\.50 .*--task"):
        with_labels(cells)
    assert labels_of(with_labels(cells, task="classification")) == cells


def test_padding_changes_neither_the_order_nor_the_fingerprint():
    padded, plain = with_labels(["10", "02", "01"]), with_labels(["10", "2", "1"])
    assert padded.labels == ("01", "02", "10")
    assert padded.fingerprint() == plain.fingerprint()


@pytest.mark.parametrize(
    ("column", "cells"),
    [("sentiment", ["-1", "0", "1", "2"]), ("class", ["-1", "0", "1", "2", "3"] * 10)],
)
def test_minus_one_at_the_end_of_a_scale_is_a_class(column, cells):
    assert labels_of(with_labels(cells, column)) == cells


@pytest.mark.parametrize(
    ("column", "cells"),
    [("label", ["0", "1", "2"] * 30 + ["-1"] * 2), ("rating", ["1", "2", "5", "-1"] * 5)],
)
def test_minus_one_that_is_rare_or_off_the_scale_is_no_label(column, cells):
    for task in (None, "classification"):
        dataset = with_labels(cells, column, task=task)
        assert labels_of(dataset) == [cell for cell in cells if cell != "-1"]


def test_a_frequent_minus_one_under_label_needs_the_task():
    cells = ["-1", "0", "1", "2"] * 5
    with pytest.raises(InputError, match=r"5 of 20 rows have -1.*--task classification"):
        with_labels(cells)
    assert labels_of(with_labels(cells, task="classification")) == cells


def test_na_among_usual_classes_is_no_label():
    assert labels_of(with_labels(["pos", "NA", "neg"])) == ["pos", "neg"]
    assert labels_of(with_labels(["eu", "NA", "asia"])) == ["eu", "na", "asia"]


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("body,score,is_toxic\nhi,12,0\nidiot,-3,1\nthanks,1,0\n", "is_toxic"),
        ("body,score,sarcasm\nhi,12,no\nsure,-3,yes\n", "sarcasm"),
        ("Tweet,Target,Stance\nhi,Atheism,FAVOR\nno,Climate,AGAINST\n", "Stance"),
        ("id,keyword,text,target\n0,fire,a,1\n1,flood,b,0\n", "target"),
        ("review,rating,is_verified\na,5,true\nb,1,false\n", "rating"),
        ("text,score\na,1.5\nb,3\n", "score"),
        ("text,spam,has_link,has_image\na,1,0,1\nb,0,1,1\n", "spam"),
    ],
)
def test_the_label_column_is_found(content, column):
    assert loaded(content).label_column == column


@pytest.mark.parametrize(
    ("content", "rival"),
    [
        ("body,score,removed\nhi,12,0\nidiot,-3,1\n", "removed"),
        ("review,category,rating\na,Books,5\nb,Toys,1\n", "rating"),
        ("text,target,hate\na,women,1\nb,none,0\n", "hate"),
        ("text,category,human_label\na,news,x\nb,blog,y\n", "human_label"),
    ],
)
def test_a_vague_name_beside_a_rival_needs_the_flag(content, rival):
    with pytest.raises(InputError, match=f"holds the label.*'{rival}'.*--label-column"):
        loaded(content)
    assert loaded(content, label_column=rival).label_column == rival


def test_one_of_several_label_columns_can_be_chosen():
    content = "comment_text,toxic,obscene\nhi,0,0\nidiot,1,0\ndamn,1,1\n"
    assert labels_of(loaded(content, label_column="obscene")) == ["0", "0", "1"]


def test_lists_of_one_label_are_single_labels():
    rows = [{"text": "a", "labels": labels} for labels in (["x"], [], ["y"])]
    dataset = loaded(json.dumps(rows), "x.json")
    assert labels_of(dataset) == ["x", "y"] and dataset.dropped == {"all": 1}


@pytest.mark.parametrize("labels", [("010", "10"), ("1.1", "1.10"), ("+", "-")])
def test_labels_that_differ_are_matched_apart(labels):
    first, second = labels
    assert match_labels(labels, (second, first)) == [1, 0]
    assert [match_labels((label,), labels) for label in labels] == [[0], [1]]
    assert match_labels(labels, ("no", "yes"), {first: "yes", second: "no"}) == [1, 0]


@pytest.mark.parametrize(
    ("data", "model"),
    [
        (("010", "20"), ("10", "20")),
        (("10", "20"), ("010", "20")),
        (("1.10", "2.1"), ("1.1", "2.1")),
        (("1", "2"), ("01", "02", "03")),
    ],
)
def test_a_label_is_not_matched_to_another_of_the_same_value(data, model):
    with pytest.raises(InputError, match=f"--label-map {data[0]}={model[0]}"):
        match_labels(data, model)
    assert match_labels(data, model, dict(zip(data, model, strict=False))) == [0, 1]


def test_codes_are_not_matched_by_position():
    with pytest.raises(InputError, match="--label-map"):
        match_labels(("10", "20"), ("010", "10"))


def test_numbers_padded_to_one_width_match_plain_ones():
    assert match_labels(("01", "02", "10"), ("10", "2", "1")) == [2, 1, 0]
    assert match_labels(("00", "01"), ("negative", "positive")) == [0, 1]
