"""Reading datasets, and splitting them."""

import json
from collections import Counter

import datasets
import pandas as pd
import pytest
from support import write_csv

from ta_defense import InputError, load_dataset
from ta_defense.data.label_matching import match_labels
from ta_defense.data.splits import evaluation_rows, partition, shuffled

ROWS = [
    ('she said "no", twice', "neg"),
    ("None", "pos"),
    ("two\nlines\tand a tab", "neg"),
    ("1e5", "pos"),
    ("caf\u00e9 \u0085 \U0001f600", "pos"),
]


def contents(dataset, split="all"):
    return [(example.input, dataset.labels[example.label]) for example in dataset.splits[split]]


def test_mr_has_the_published_splits(mr):
    counts = {name: Counter(e.label for e in rows) for name, rows in mr.splits.items()}
    assert counts == {
        "train": {0: 4265, 1: 4265},
        "validation": {0: 533, 1: 533},
        "test": {0: 533, 1: 533},
    }
    assert mr.labels == ("negative", "positive") and not mr.subsets
    assert mr.splits["train"][0].input.startswith("the rock is destined")
    assert mr.splits["train"][0].label == 1


def test_mr_is_the_copy_that_the_leaderboard_was_measured_on(mr):
    # This is the fingerprint of the authors' files, decoded as rotten_tomatoes decodes them.
    assert mr.fingerprint().startswith("6ddf027ae5ca76ee")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_every_format_gives_back_what_pandas_wrote(tmp_path, suffix):
    frame, path = pd.DataFrame(ROWS, columns=["Text", "Label"]), tmp_path / f"rows.{suffix}"
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "tsv": lambda: frame.to_csv(path, sep="\t"),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True, force_ascii=False),
        "parquet": lambda: frame.to_parquet(path),
    }[suffix]()
    assert contents(load_dataset(path)) == ROWS


def test_stray_quotes_in_an_unquoted_tsv_lose_no_rows(tmp_path):
    rows = [('"an opening quote', "0"), ("plain", "1"), ('a closing one"', "0")]
    path = tmp_path / "glue.tsv"
    path.write_text("sentence\tlabel\n" + "".join(f"{t}\t{label}\n" for t, label in rows))
    assert contents(load_dataset(path)) == rows


def test_unlabelled_rows_are_dropped_and_counted(tmp_path):
    rows = [("a", "10"), ("b", ""), ("c", "2.0"), ("d", "-")]
    dataset = load_dataset(write_csv(tmp_path / "x.csv", ["text", "label"], rows))
    assert dataset.labels == ("2", "10") and dataset.dropped == {"all": 2}
    assert [(e.id, e.label) for e in dataset.splits["all"]] == [(0, 1), (2, 0)]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("x.csv", b"a,b\nc,d\n", "--text-column"),
        ("x.csv", b"text,b\nc,d\n", "--label-column"),
        ("x.csv", b"text,label\nok,1\ncaf\xe9,0\n", "Line 3 .*--encoding"),
        ("x.csv", b"text,label\nok,1\nwell, then,0\n", "line 3 .*double quotes"),
        ("x.csv", b"", "no rows"),
        ("x.jsonl", b'{"text": "a", "label": 1}\n{"text": \n', "Line 2"),
        ("x.parquet", b"PAR1", "not a whole Parquet"),
        ("x.docx", b"", "Save it as"),
    ],
)
def test_a_bad_file_gets_advice(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=advice):
        load_dataset(tmp_path / name)


def test_a_name_is_looked_up_in_the_data_folder_first(tmp_path, monkeypatch):
    (tmp_path / "imdb").mkdir()
    for split in ("train", "test"):
        rows = [json.dumps({"text": f"{split} {i}", "label": i % 2}) for i in range(4)]
        (tmp_path / "imdb" / f"{split}.jsonl").write_text("\n".join(rows))
    monkeypatch.setenv("TA_DEFENSE_DATA", str(tmp_path))
    dataset = load_dataset("imdb")
    assert contents(dataset, "test")[:2] == [("test 0", "negative"), ("test 1", "positive")]
    assert dataset.subsets["train"] == "4 rows, where the published split has 25,000"


@pytest.mark.parametrize("name", ["sst2", "stanfordnlp/sst2"])
def test_a_hub_dataset_with_withheld_test_labels_is_tested_on_validation(monkeypatch, name):
    features = datasets.Features(
        sentence=datasets.Value("string"), label=datasets.ClassLabel(names=["negative", "positive"])
    )

    def split(labels):
        columns = {"sentence": [f"row {i}" for i in range(len(labels))], "label": labels}
        return datasets.Dataset.from_dict(columns, features)

    hub = {
        "stanfordnlp/sst2": datasets.DatasetDict(
            train=split([0, 1] * 20), validation=split([1, 0, 1]), test=split([-1, -1])
        )
    }
    monkeypatch.setattr(datasets, "load_dataset", lambda name, _configuration: hub[name])
    dataset = load_dataset(name)
    assert dataset.labels == ("negative", "positive") and dataset.dropped["test"] == 2
    jobs = partition(dataset)
    assert jobs.rows(dataset, "test") == ("validation", dataset.splits["validation"])
    assert [len(jobs.rows(dataset, job)[1]) for job in ("train", "validation")] == [36, 4]


def test_a_lone_file_is_split_in_proportion_and_without_overlap(tmp_path):
    rows = [(f"row {i}", "spam" if i % 5 == 0 else "ham") for i in range(200)]
    dataset = load_dataset(write_csv(tmp_path / "x.csv", ["text", "label"], rows))
    jobs = partition(dataset)
    parts = {job: jobs.rows(dataset, job)[1] for job in ("train", "validation", "test")}
    assert sorted(e.id for part in parts.values() for e in part) == list(range(200))
    assert Counter(e.label for e in parts["test"]) == {0: 16, 1: 4}
    assert Counter(e.label for e in parts["validation"]) == {0: 16, 1: 4}
    assert evaluation_rows(dataset, None, jobs)[1] == parts["test"]
    assert len(evaluation_rows(dataset, None, None)[1]) == 200


def test_the_sample_depends_on_its_seed_and_mixes_the_classes(mr):
    first, again, other = (shuffled(mr.splits["test"], seed)[:50] for seed in (0, 0, 1))
    assert first == again != other
    assert 15 < sum(example.label for example in first) < 35


def test_labels_are_matched_by_name_before_position():
    nli = ("entailment", "neutral", "contradiction")
    assert match_labels(nli, ("CONTRADICTION", "NEUTRAL", "ENTAILMENT")) == [2, 1, 0]
    assert match_labels(("1",), ("NEGATIVE", "POSITIVE")) == [1]
    assert match_labels(("ham", "spam"), ("LABEL_0", "LABEL_1")) == [0, 1]
    assert match_labels(("a", "b"), ("NO", "YES"), {"a": "yes", "b": "no"}) == [1, 0]
    with pytest.raises(InputError, match=r"ham, spam.*NO, YES.*--label-map"):
        match_labels(("ham", "spam"), ("NO", "YES"))
