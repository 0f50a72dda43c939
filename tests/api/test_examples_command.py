"""`examples` writes a file that scores as a challenge, trains a model, and leaks no test row."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest
from support import evaluated, log_of, write_csv

import ta_defense
from ta_defense.data import origins
from ta_defense.data.challenges import read_challenge
from ta_defense.data.example_files import WRITERS, AdversarialExample
from ta_defense.data.splits import partition

# Its classes are in the other order than the data's, so an index would name the wrong one.
FILTER = """
import ta_defense

class Filter(ta_defense.Victim):
    labels = ("spam", "ham")
    traits = ta_defense.Traits(outputs="logits", batchable=True)

    def scores(self, texts):
        return [[float("prize" in text.split()), 0.5] for text in texts]

model = Filter()
"""
OVERLAP = """
import ta_defense

class Overlap(ta_defense.Victim):
    labels = ("neutral", "entailment", "contradiction")
    traits = ta_defense.Traits(outputs="logits", batchable=True)

    def scores(self, pairs):
        return [[0.5, float(first[:3] == second[:3]), 0] for first, second in pairs]

model = Overlap()
"""
THINGS = ["car", "boat", "bike", "phone", "watch", "trip", "house", "piano"]
ODD = [
    '=HYPERLINK("x")',
    "+1 free",
    "-a dull film",
    "@user hi",
    " \t=1+1",
    "\uff1d1+1",
    "'=kept",
    "''-twice",
    "'tis fine",
    "0800",
    "TRUE",
    " spaces at the ends ",
    'a,"b";c\td',
    "one\ntwo\r\nthree\rfour\u2028five\x85\n",
    "\ufeffze\u200bro \u202edesrever\u202c \U000e0041\U000e0100",
    "text,label",
]


@pytest.fixture(autouse=True)
def own_origins(tmp_path, monkeypatch):
    monkeypatch.setattr(origins, "origins_folder", lambda: tmp_path / "origins")


@pytest.fixture
def sms():
    Path("filter.py").write_text(FILTER)
    rows = [(f"Claim your prize {thing} today", "spam") for thing in THINGS]
    rows += [(f"I have sold the {thing}", "ham") for thing in THINGS]
    return write_csv(Path("sms.csv"), ["text", "label"], rows)


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def example(texts, original, label="spam"):
    return AdversarialExample(texts, label, original, label, "typos", None, "=model", "sms")


def written(name, examples):
    Path(name).write_bytes(WRITERS[Path(name).suffix](examples).encode())
    return Path(name)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("sides", [1, 2])
def test_the_round_trip_is_exact(suffix, sides):
    pairs = zip(ODD, reversed(ODD), strict=True)
    given = [
        example(pair[:sides], pair[::-1][:sides], ["=spam", "ham"][index % 2])
        for index, pair in enumerate(pairs)
    ]
    path = written(f"examples{suffix}", given)
    expected = [(each.texts, each.original, each.label) for each in given]
    data = ta_defense.load_dataset(path)
    assert [(r.texts, r.original, data.labels[r.label]) for r in data.splits["all"]] == expected
    (rows,) = read_challenge(path, {}).parts.values()
    assert [(r.changed.texts, r.original.texts, r.changed.label) for r in rows] == expected
    Path(f"twice{suffix}").write_bytes(path.read_bytes() * 2)
    assert len(ta_defense.load_dataset(f"twice{suffix}").splits["all"]) == 2 * len(given)


def test_cells_stay_text_in_a_spreadsheet_and_scores_stay_numbers():
    rows = rows_of(written("examples.csv", [example((text,), (text,), -0.5) for text in ODD]))
    assert {row.pop(column) for row in rows for column in ("label", "original_label")} == {"-0.5"}
    cells = {cell for row in rows for cell in row.values()}
    assert not any(cell.strip().startswith(tuple("=+-@\uff1d")) for cell in cells)
    assert {"'0800", "'TRUE", "'tis fine", "text,label"} <= cells


def test_other_data_keeps_its_apostrophes_and_loses_its_spaces():
    rows = [("'=a b ", "x", "=raw"), (" c d", "y", "")]
    data = ta_defense.load_dataset(
        write_csv(Path("own.csv"), ["text", "label", "original_text"], rows)
    )
    assert [(r.texts, r.original) for r in data.splits["all"]] == [
        (("'=a b",), ("=raw",)),
        (("c d",), None),
    ]


def test_successes_of_attacks_audits_and_transforms_break_the_model_again(cli, sms):
    options = ["--only-label", "spam", "--no-audit", "--attacks", "deepwordbug,invisible"]
    attack, _ = evaluated(cli, "filter.py", "--dataset", sms, *options)
    # This hands one success to the audit, as the log would have it had the attack missed it.
    log = Path(attack["record"]).with_suffix(".jsonl")
    lines = [*map(json.loads, log.read_text().splitlines())]
    missed = next(line for line in lines if line.get("verdict") == "broken")
    found = {"verdict": "broken", "stage": "random", "perturbed": missed["perturbed"]}
    missed |= {
        "verdict": "survived",
        "perturbed": ["no success"],
        "audit": found,
    }
    log.write_text("".join(json.dumps(line) + "\n" for line in lines))

    assert "Wrote 16 examples" in cli("examples", "--out", "new/broken.csv").stderr
    rows = rows_of("new/broken.csv")
    assert {(row["label"], row["model"]) for row in rows} == {("spam", attack["model"])}
    assert [row["text"] for row in rows if row["stage"] == "random"] == found["perturbed"]
    assert {row["original_text"] for row in rows} == {f"Claim your prize {t} today" for t in THINGS}
    parts = evaluated(cli, "filter.py", "--challenge", "new/broken.csv")
    assert [
        (p["attack"], p["n"], p["clean_accuracy"], p["accuracy_under_attack"]) for p in parts
    ] == [
        ("challenge:deepwordbug", 8, 1, 0),
        ("challenge:invisible", 8, 1, 0),
    ]
    assert "Wrote 16 examples" in cli("examples", "--out", "again.jsonl").stderr


def test_a_pair_whose_label_changed_has_both_labels(cli):
    Path("overlap.py").write_text(OVERLAP)
    rows = [(f"The man is tall near a {t}.", "The man is tall.", "entailment") for t in THINGS[:3]]
    rows += [("A dog runs.", f"It has a {t}.", "neutral") for t in THINGS]
    rows += [("A dog runs.", "No dog runs.", "contradiction")]
    data = write_csv(Path("nli.csv"), ["premise", "hypothesis", "label"], rows)
    _, overlap = evaluated(cli, "overlap.py", "--dataset", data, "--attacks", "swapant,overlap")
    unsure = [line for line in log_of(overlap) if line["outcome"] == "B" and line["label"] == 0]
    said = cli("examples", "--out", "pairs.jsonl").stderr
    assert f"Left out {len(unsure)} texts that have no one right label" in said
    first = json.loads(Path("pairs.jsonl").read_text().splitlines()[0])
    assert first["text_pair"] == first["text"].replace("tall", "short")
    assert first["label"] == "contradiction"
    assert (first["original_text_pair"], first["original_label"]) == rows[0][1:]
    part, *_ = evaluated(cli, "overlap.py", "--challenge", "pairs.jsonl")
    assert (part["n"], part["clean_accuracy"], part["accuracy_under_attack"]) == (3, 1, 0)


def test_refusals_lose_nothing(cli, sms):
    def refusal(*arguments):
        result = cli("examples", *arguments)
        assert result.exit_code == 2 and not Path("out.csv").exists()
        return result.stderr

    assert "no result records" in refusal("--out", "out.csv")
    (held,) = evaluated(cli, "filter.py", "--dataset", sms, "--attacks", "appendirr")
    assert "No text in these results broke a model" in refusal("--out", "out.csv")
    (broke,) = evaluated(cli, "filter.py", "--dataset", sms, "--attacks", "accents")
    log, before = Path(broke["record"]).with_suffix(".jsonl"), sms.read_bytes()
    assert ".csv or .jsonl" in refusal("--out", "out.xlsx")
    assert "is a folder" in refusal("--out", "results")
    assert "--overwrite" in refusal("--out", sms) and sms.read_bytes() == before
    assert "example log" in refusal("--out", log, "--overwrite")
    Path(held["record"]).with_suffix(".jsonl").unlink()
    assert "no example log" in refusal(held["record"], "--out", "out.csv")
    assert "is missing" in cli("examples", "--out", sms, "--overwrite").stderr
    assert len(rows_of(sms)) == len(THINGS)
    log.write_bytes(log.read_bytes()[:-20])
    assert "is damaged" in refusal("--out", "out.csv")


def test_an_original_and_all_that_came_from_it_do_one_job():
    clean = [(f"row {index}", "ab"[index % 2], "") for index in range(60)]
    first = [(f"{text} {word}", label, text) for text, label, _ in clean for word in ("x", "y")]
    second = [(f"{text} again", label, text) for text, label, _ in first]
    header = ["text", "label", "original_text"]
    data = ta_defense.load_dataset(write_csv(Path("all.csv"), header, second + clean + first))
    jobs = partition(data)
    numbers = [
        {row.texts[0].split()[1] for row in jobs.rows(data, job)[1]}
        for job in ("train", "validation", "test")
    ]
    assert [*map(len, numbers)] == [48, 6, 6] and len(set().union(*numbers)) == 60

    rows = data.splits["all"]
    with_test = replace(data, splits={"train": rows, "test": [rows[len(second)]]})
    assert {rows[i].texts[0].split()[1] for i in partition(with_test).left_out} == {"0"}
    assert len(partition(with_test).left_out) == 5


@pytest.mark.parametrize("columns", [["text", "label", "original_text"], ["text", "label"]])
def test_training_on_examples_takes_their_originals_out_of_later_figures(
    cli, sms, columns, tmp_path
):
    evaluated(cli, "filter.py", "--dataset", sms, "--attacks", "accents")
    ta_defense.examples(out="broken.csv")
    if "original_text" in columns:  # The column is enough, as it is on another machine.
        (tmp_path / "origins").rename("elsewhere")
    rows = [[row[column] for column in columns] for row in rows_of("broken.csv")]
    for words, label in (("win a free", "spam"), ("we saw the", "ham")):
        rows += [[f"{words} {thing}", label, ""][: len(columns)] for thing in THINGS]
    Path("data").mkdir()
    write_csv(Path("data/train.csv"), columns, rows)
    write_csv(Path("data/test.csv"), ["text", "label"], [("win it", "spam"), ("we go", "ham")])
    run = ta_defense.train("normal", model="cnn", dataset="data", settings={"epochs": 1})

    both = evaluated(cli, run, "filter.py", "--dataset", sms, "--attacks", "wordcase")
    assert [row["split"] for row in both] == ["all, less 8 rows seen in training"] * 2
    for row in both:
        assert {line["label_name"] for line in log_of(row)} == {"ham"}
    (part,) = evaluated(cli, run, "--challenge", "broken.csv")
    assert any("rows are in its training data" in note for note in part["notes"])
