"""Transforms and challenges through `eval`, `leaderboard` and `list`."""

import json
import re
from pathlib import Path

import pytest
from support import evaluated, log_of, write_csv

from ta_defense import Predictor
from ta_defense.transforms.catalog import TRANSFORMS

# Says "entailment" where every word of the second text is in the first, else "contradiction".
OVERLAP_MODEL = """
import types, numpy as np
from textattack.models.wrappers import ModelWrapper

class Overlap(ModelWrapper):
    model = types.SimpleNamespace(config=types.SimpleNamespace(id2label=dict(enumerate({labels}))))

    def __call__(self, pairs):
        if any("boom" in second for _, second in pairs):
            raise RuntimeError("boom")
        inside = [set(b.split()) <= set(a.split()) for a, b in pairs]
        return np.eye(3)[[2 if each else 0 for each in inside]]

model = Overlap()
"""
NLI = ["contradiction", "neutral", "entailment"]
ROWS = [
    ("A tall man waits here", "A tall man waits", "entailment"),
    ("A tall man waits here", "A tall person waits", "entailment"),
    ("A dog barks", "A cat naps", "contradiction"),
    ("A dog barks", "A dog barks twice", "neutral"),
]


@pytest.fixture
def nli(cli):
    Path("overlap.py").write_text(OVERLAP_MODEL.format(labels=NLI))
    write_csv(Path("nli.csv"), ["premise", "hypothesis", "label"], ROWS)
    return ["--model-from-file", "overlap.py"]


def figures(row):
    return row["n"], row["clean_accuracy"], row["accuracy_under_attack"]


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_accuracy_is_on_the_changed_rows_under_their_new_labels(cli, nli):
    antonym, case = evaluated(cli, *nli, "--dataset", "nli.csv", "--attacks", "SwapAnt,WORDCASE")
    assert figures(antonym) == (2, 0.5, 1.0) and antonym["drop"] == -0.5
    assert figures(case) == (4, 0.5, 0.5) and case["attack"] == "wordcase"
    assert {line["new_labels"][0] for line in log_of(antonym)} == {NLI.index("contradiction")}


def test_a_model_that_knows_contradiction_is_right_to_say_so_on_data_that_does_not(cli, nli):
    write_csv(Path("two.csv"), ["premise", "hypothesis", "label"], [ROWS[0], ROWS[3]])
    (row,) = evaluated(cli, *nli, "--dataset", "two.csv", "--attacks", "swapant")
    assert figures(row) == (1, 1.0, 1.0)


def test_attacks_share_a_board_even_where_the_transforms_cannot(cli, runs, easy_file, monkeypatch):
    monkeypatch.setattr("ta_defense.evaluation.samples._ATTACKED_ROWS", 3)
    evaluated(cli, runs["lstm"], "--attacks", "deepwordbug,ocr", "--no-audit")
    evaluated(cli, runs["cnn"], "--attacks", "deepwordbug,ocr", "--no-audit", "-n", 3)
    rows = json.loads(cli("leaderboard", "--format", "json").stdout)
    boards = {
        name: {r["board"] for r in rows if r["attack"] == name} for name in ("deepwordbug", "ocr")
    }
    assert [len(each) for each in boards.values()] == [1, 2]
    assert (
        all(row["rank"] for row in rows)
        and cli("leaderboard").stdout.count("is a transform of") == 2
    )


def test_transforms_take_the_whole_split_and_agree_with_the_predictor(cli, runs):
    arguments = [runs["lstm"], runs["cnn"], "--dataset", "mr", "--label-map"]
    rows = evaluated(cli, *arguments, "negative=bad,positive=good", "--attacks", "typos,addsum")
    assert 1000 < rows[0]["n"] <= 1066 and 0 < rows[1]["n"] < 200
    logs = [log_of(row) for row in rows]
    assert [line["perturbed"] for line in logs[0]] == [line["perturbed"] for line in logs[2]]
    for key, rate in [("original", "clean_accuracy"), ("perturbed", "accuracy_under_attack")]:
        guesses = Predictor(runs["lstm"]).logits([line[key][0] for line in logs[1]]).argmax(1)
        assert (guesses == [line["label"] for line in logs[1]]).mean() == rows[1][rate]
    assert logs[0][0]["original"][0] not in Path(rows[0]["record"]).read_text()


def test_textflint_says_what_was_not_run_and_the_leaderboard_sums_it_up(cli, runs):
    rows = evaluated(cli, runs["lstm"], "--attacks", "deepwordbug,textflint", "-n", 6, "--no-audit")
    by_name = {row["attack"]: row for row in rows}
    assert "swapant" not in by_name and by_name["typos"]["n"] == 6
    for name, reason in [("backtrans", "--translator"), ("doubledenial", "names do not tell")]:
        assert figures(by_name[name]) == (0, None, None) and reason in by_name[name]["reason"]
    assert by_name["swapsynwordembedding"]["substitute"]
    after = [row["accuracy_under_attack"] for row in rows[1:] if row["n"]]
    table = cli("leaderboard").stdout
    assert "TextFlint" in table and f"{100 * sum(after) / len(after):.1f}" in table
    assert "Typos" not in table
    detail = cli("leaderboard", "--detail", "--format", "md").stdout
    assert "| Typos | 6 |" in detail and "| BackTrans | not run |" in detail
    assert re.search("Not run: .*BackTrans", table)


def test_a_translator_that_does_not_load_stops_nothing_else(cli, nli, encoders):
    translators = ["--translator", encoders["bert"]] * 2
    back, case = evaluated(
        cli, *nli, "--dataset", "nli.csv", "--attacks", "backtrans,wordcase", *translators
    )
    assert back["n"] == 0 and "translation model" in back["reason"] and case["n"] == 4
    assert str(encoders["bert"].parent) not in Path(back["record"]).read_text()


def test_a_transform_that_does_not_suit_the_task_says_why(cli, nli, runs):
    result = cli("eval", runs["lstm"], "--attacks", "swapant")
    assert result.exit_code == 2 and "suits inference only" in result.stderr
    Path("overlap.py").write_text(OVERLAP_MODEL.format(labels=["LABEL_0", "LABEL_1", "LABEL_2"]))
    write_csv(Path("n.csv"), ["text1", "text2", "label"], [(*r[:2], NLI.index(r[2])) for r in ROWS])
    result = cli("eval", *nli, "--dataset", "n.csv", "--attacks", "swapant")
    assert result.exit_code == 2 and "names do not tell" in result.stderr
    assert not Path("results").exists()


def test_a_regression_task_is_not_told_to_rename_its_labels(cli):
    Path("scores.py").write_text(
        OVERLAP_MODEL.format(labels=["score"]).replace("eye(3)", "ones((3, 1))")
    )
    scored = [(*row[:2], number + 0.5) for number, row in enumerate(ROWS)]
    write_csv(Path("s.csv"), ["text1", "text2", "score"], scored)
    arguments = ["--model-from-file", "scores.py", "--dataset", "s.csv", "--attacks", "swapant"]
    result = cli("eval", *arguments)
    assert result.exit_code == 2 and "this is regression" in result.stderr
    assert "Rename" not in result.stderr


def test_list_shows_each_transform_changing_its_example(cli):
    from ta_defense import available

    for name, shown in available("transforms", examples=True).items():
        if name != "backtrans":
            _, before, after = shown.split("\n")
            assert before[2:] != after[2:], name
    assert all(name in cli("list", "transforms").stdout for name in TRANSFORMS)


def test_a_textflint_folder_is_joined_on_sample_id(cli, nli):
    def row(id, hypothesis, y):
        return {"hypothesis": hypothesis, "premise": "a b c", "y": y, "sample_id": id}

    originals = [row(7, "a z", "entailment"), row(2, "a b", "entailment"), row(3, "c.", "neutral")]
    changed = [row(2, "a x", "entailment"), row(2, "b", "entailment"), row(3, "c .", "neutral")]
    write_lines(Path("out/ori_Typos_random_3.json"), originals)
    write_lines(Path("out/trans_Typos_random_3.json"), changed)
    write_lines(Path("out/trans_Overlap_1.json"), [row(None, "z", "non-entailment")])
    overlap, typos = evaluated(cli, *nli, "--challenge", "out")
    assert typos["attack"] == "challenge:typos_random" and figures(typos) == (2, 1.0, 0.5)
    assert figures(overlap) == (1, None, 1.0) and "often wrong for Overlap" in overlap["notes"][0]


def test_an_attack_log_loses_its_markers_and_takes_the_datasets_label_order(cli, nli):
    def pair(hypothesis):
        return f"[[[[Premise]]]]: a b c<SPLIT>[[[[Hypothesis]]]]: {hypothesis}"

    rows = [(pair("a [[b]]"), pair("a [[x]]"), 0.0), (pair("a"), pair("a"), -1.0)]
    rows.append((pair("[[bc]]"), pair("[[b c]]"), 2.0))
    write_csv(Path("log.csv"), ["original_text", "perturbed_text", "ground_truth_output"], rows)
    (row,) = evaluated(cli, *nli, "--challenge", "log.csv", "--dataset", "snli")
    assert figures(row) == (2, 1.0, 0.0)
    assert {tuple(line["perturbed"]) for line in log_of(row)} == {
        ("a b c", "a x"),
        ("a b c", "b c"),
    }
    (by_position,) = evaluated(cli, *nli, "--challenge", "log.csv")
    assert figures(by_position) == (2, 0.0, 1.0) and "by position" in by_position["notes"][0]
    for wrong in (["--dataset", "sst2"], ["--label-map", "0=entailmnt,2=contradiction"]):
        result = cli("eval", *nli, "--challenge", "log.csv", *wrong)
        assert result.exit_code == 2 and "--label-map" in result.stderr


def test_advglue_gives_the_tasks_that_suit_the_model(cli, nli):
    pairs = [{"premise": "a b", "hypothesis": "a", "label": label} for label in (0, 0, 0, 2)]
    tasks = {
        "sst2": [{"sentence": "fine", "label": 1}],
        "mnli": pairs,
        "rte": [{"sentence1": "a", "sentence2": "a", "label": label} for label in (0, 1)],
    }
    Path("dev.json").write_text(json.dumps(tasks))
    (row,) = evaluated(cli, *nli, "--challenge", "dev.json")
    assert row["attack"] == "challenge:mnli" and figures(row) == (4, None, 0.75)


def test_any_labelled_file_is_a_challenge_and_errors_count_as_wrong(cli, nli):
    rows = [("a b", "a", "yes"), ("a b", "boom", "no"), ("a", "z", "no"), ("a", "a", "no")]
    write_csv(Path("own.csv"), ["text1", "text2", "label"], rows)
    result = cli("eval", *nli, "--challenge", "own.csv")
    assert result.exit_code == 2
    assert all(part in result.stderr for part in ("(no, yes)", ", ".join(NLI), "--label-map"))
    pairing = ["--label-map", "yes=entailment,no=contradiction"]
    (row,) = evaluated(cli, *nli, "--challenge", "own.csv", *pairing)
    assert figures(row) == (4, None, 0.5) and row["errors"] == 1
    assert "1 rows raised an error" in cli("leaderboard").stdout
