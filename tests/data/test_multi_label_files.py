"""Multi-label data is read alike from each of the ways in which people save it."""

import json
from pathlib import Path

import datasets
import pyarrow
import pyarrow.parquet
import pytest

import ta_defense
from ta_defense import InputError, load_dataset
from ta_defense.data.splits import partition

TEXTS = ["so glad", "a fright", "a thrill", "a chair"]
LISTS = [["joy"], ["fear"], ["joy", "fear"], []]
MARKS = [(0, 1), (1, 0), (1, 1), (0, 0)]
JIGSAW = "id,comment_text,toxic,obscene\n7,hi,0,0\n8,idiot,1,0\n9,damn you,1,1\n"


def loaded(content, name="x.csv", **reading):
    Path(name).write_text(content, encoding="utf-8")
    return load_dataset(name, **reading)


def table(header, *cells):
    return "\n".join([header, *(f"{text},{cell}" for text, cell in zip(TEXTS, cells, strict=True))])


def lines(lists):
    return "\n".join(
        json.dumps({"text": t, "labels": v}) for t, v in zip(TEXTS, lists, strict=True)
    )


def marks(dataset):
    return [row.label for rows in dataset.splits.values() for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.jsonl", lines(LISTS)),
        ("x.csv", table("text,labels", "['joy']", "['fear']", "\"['joy', 'fear']\"", "[]")),
        ("x.csv", table("text,labels", "['joy']", "['fear']", "['joy' 'fear']", "[]")),
        ("x.csv", table("text,labels", "joy", "fear", "Joy | fear", "")),
        ("x.csv", table("text,labels", "joy", "fear", '"joy, fear"', "")),
        ("x.csv", table("text,labels", "{joy}", "{fear}", '"{joy,fear}"', "{}")),
        ("x.csv", table("text,joy,fear", "1,0", "0,1", "1,1", "0,0")),
        ("x.csv", table("text,joy,fear", "1.0,0.0", "0,1", "TRUE,true", "False,0")),
        ("x.csv", table("text,joy,fear", "1,", ",1", "1,1", ",")),
        ("x.csv", table("text,joy,fear", "1,0", "0,1", "1,1", "0,0") + "\nTotal,2,2"),
        ("x.csv", table("text,Labels,\n,joy,fear", "1,0", "0,1", "1,1", "0,0")),
        ("x.csv", table("text,Labels,\n,joy,fear", "1,", ",1", "1,1", ",")),
        ("x.csv", table("Input,Label,Label\ntext,joy,fear", "1,0", "0,1", "1,1", "0,0")),
        ("x.txt", "__label__joy so glad\n__label__fear a fright\n"
         "__label__joy __label__fear a thrill\na chair\n"),
    ],
)  # fmt: skip
def test_each_layout_gives_the_same_rows(name, content):
    dataset = loaded(content, name)
    assert (dataset.task, dataset.labels) == ("multi-label", ("fear", "joy"))
    assert marks(dataset) == MARKS
    assert [row.input for row in dataset.splits["all"]] == TEXTS


@pytest.mark.parametrize("lists", [[[1], [0], [0, 1], []], [list(map(float, m)) for m in MARKS]])
def test_parquet_lists_hold_indices_or_a_mark_for_each_label(lists):
    pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS, "labels": lists}), "x.parquet")
    dataset = load_dataset("x.parquet")
    assert (dataset.labels, marks(dataset)) == (("0", "1"), MARKS)


@pytest.mark.parametrize("name", ["owner/feelings", "goemotions"])
def test_a_hugging_face_sequence_brings_its_names(monkeypatch, name):
    names = ["admiration", "amusement"]
    features = datasets.Features(
        text=datasets.Value("string"), labels=datasets.Sequence(datasets.ClassLabel(names=names))
    )
    rows = datasets.Dataset.from_dict({"text": TEXTS, "labels": [[1], [0], [0, 1], []]}, features)
    monkeypatch.setattr("ta_defense.data.sources._fetch_once", lambda *_: {"train": rows})
    dataset = load_dataset(name)
    assert list(dataset.labels[:2]) == names and [row[:2] for row in marks(dataset)] == MARKS
    assert len(dataset.labels) == (28 if name == "goemotions" else 2)


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("x.jsonl", lines([["joy"], None, ["joy", "fear"], []]), 3),
        ("x.jsonl", lines([[0, 1], [-1, -1], [1, 1], [0, 0]]), 3),
        ("x.csv", JIGSAW + "10,odd,1,-1\n" + "11,hi,0,0\n" * 20, 23),
        ("x.csv", JIGSAW + "10,unscored,-1,-1\n", 3),
        ("x.csv", JIGSAW + "10,half done,1,\n", 3),
        ("x.csv", JIGSAW + "10,odd,1,n/a\n" + "11,hi,0,0\n" * 4, 7),
    ],
)
def test_a_row_that_nobody_labelled_is_dropped_and_counted(name, content, kept):
    dataset = loaded(content, name)
    assert (len(marks(dataset)), dataset.dropped) == (kept, {"all": 1})


def test_columns_of_labels_can_be_named():
    content = table("text,spam,rude,verified", "0,no,1", "1,yes,1", "1,no,0", "0,no,0")
    dataset = loaded(content, label_column="spam,rude")
    assert (dataset.labels, marks(dataset)) == (("rude", "spam"), [(0, 0), (1, 1), (0, 1), (0, 0)])


@pytest.mark.parametrize(
    "content",
    [
        table("text,spam,urgent,verified", "0,0,1", "1,1,1", "1,0,0", "0,0,0"),
        table("text,label", "3", "5", '"3,5"', "3"),
        "text,label\na,x\nb,y\nc,x|y\nd,p|q\ne,r|s\n",
    ],
)
def test_what_may_or_may_not_be_multi_label_needs_the_task(content):
    with pytest.raises(InputError, match="--task multi-label"):
        loaded(content)
    assert max(map(sum, marks(loaded(content, task="multi-label")))) > 1


@pytest.mark.parametrize(
    ("name", "content", "reading", "complaint"),
    [
        ("x.csv", JIGSAW + "10,so so,0.4,0\n", {"label_column": "toxic,obscene"}, "Row 4 .* '0.4'"),
        ("x.csv", JIGSAW + "10,odd,1,maybe\n" + "11,hi,0,0\n" * 4, {}, "Row 4 .* 'maybe'"),
        ("x.csv", JIGSAW + "10,odd,1,2\n11,hi,0,0\n", {}, "Row 4 .* '2' in 'obscene'"),
        ("x.csv", table("text,joy,fear,awe", "1,0,0", "0,2,1", "1,1,0", "0,0,1"), {}, "Row 2"),
        ("x.jsonl", lines([[0, 0, 1], [0, 2, 1], [1, 1, 0], [0, 1, 0]]), {}, "one is .0, 2, 1"),
        ("x.jsonl", lines([[0, 0, 1], [0, 1], [1, 1, 0], [0, 1, 0]]), {}, "each of 3 labels"),
        ("x.jsonl", lines([[0.9, 0.1]] * 4), {}, "0.1, which is no label"),
        ("x.jsonl", lines(LISTS), {"task": "classification"}, "Leave out --task"),
    ],
)
def test_other_cells_are_refused(name, content, reading, complaint):
    with pytest.raises(InputError, match=complaint):
        loaded(content, name, **reading)


def test_counts_beside_a_label_are_no_labels():
    content = table("text,spam,links,replies", "0,0,1", "1,2,0", "1,1,3", "0,0,0")
    assert loaded(content).labels == ("0", "1")
    rare = "text,spam,spam_words\n" + "win,1,3\n" * 2 + "hello,0,0\n" * 18
    assert loaded(rare).labels == ("0", "1")


@pytest.mark.parametrize("other", ["joie", ["joie", "peur"]])
def test_a_label_whose_accent_is_stored_in_two_ways_is_one(other):
    dataset = loaded(lines(["col\xe8re", "cole\u0300re", other, other]), "x.jsonl")
    assert dataset.labels[:2] == ("col\xe8re", "joie") and len(set(marks(dataset)[:2])) == 1


def test_hugging_face_columns_may_each_be_a_class_label(monkeypatch):
    flag = datasets.ClassLabel(names=["false", "true"])
    features = datasets.Features(text=datasets.Value("string"), fear=flag, joy=flag)
    columns = dict(zip(("fear", "joy"), zip(*MARKS, strict=True), strict=True), text=TEXTS)
    rows = datasets.Dataset.from_dict(columns, features)
    monkeypatch.setattr("ta_defense.data.sources._fetch_once", lambda *_: {"train": rows})
    assert marks(load_dataset("owner/feelings")) == MARKS


def test_a_class_with_a_comma_in_its_name_stays_one_class():
    dataset = loaded(table("text,label", '"arts, crafts"', "toys", "arts", "toys"))
    assert dataset.labels == ("arts", "arts, crafts", "toys")


def test_a_rare_label_is_in_every_held_out_split():
    rows = [f"text {n},1,{int(n < 3)}" if n < 150 else f"text {n},0,0" for n in range(200)]
    dataset = loaded("\n".join(["text,common,rare", *rows]))
    for job in ("train", "validation", "test"):
        held = [row.label for row in partition(dataset).rows(dataset, job)[1]]
        assert held.count((1, 1)) == 1 and (0, 0) in held


def test_inspect_counts_each_label(cli):
    loaded(JIGSAW)
    split = ta_defense.inspect("x.csv")["splits"]["all"]
    assert split["label_counts"] == {"obscene": 1, "toxic": 2}
    assert "1 have several labels, and 1 none" in cli("inspect", "x.csv").stdout
