"""Files that releases wrote. They must always open, so never make them again."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import evaluated, log_of

import ta_defense
from ta_defense.api.cell_inputs import CellInputs
from ta_defense.api.cell_work import CellWork
from ta_defense.api.train import resolved_recipe
from ta_defense.inference import run_folder
from ta_defense.leaderboard.formats import FORMATS
from ta_defense.records import schema as record
from ta_defense.schemas.suite import cells_of

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())
"""What each of those releases gave."""


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_stored_run_predicts_and_is_attacked(cli, monkeypatch, name):
    run, then = STORED / name, EXPECTED["runs"][name]
    monkeypatch.setenv("TA_DEFENSE_DATASET", str(STORED / then["data"]))
    model = runpy.run_path(str(run / "model.py"))["model"]
    dataset = runpy.run_path(str(run / "dataset.py"))["dataset"]
    texts = [tuple(row.values()) if len(row) > 1 else row["text"] for row, _ in dataset[:]]
    np.testing.assert_allclose(model(texts), then["logits"], atol=1e-5)
    attack = runpy.run_path(str(run / "attack_deepwordbug.py"))["attack"](model)
    assert attack.attack(*dataset[0]).num_queries > 0
    (row,) = evaluated(cli, run, "--attacks", "deepwordbug", "--no-audit")
    stored = json.loads((run / "run.json").read_text())
    assert row["clean_accuracy"] == stored["test"]["accuracy"]
    assert (
        sorted(line["id"] for line in log_of(row))
        == stored["data"]["partition"]["held_out"]["test"]
    )


def test_the_upgrades_keep_every_note_and_set_the_marks_that_they_stood_for():
    run = json.loads((STORED / "run-1-lstm/run.json").read_text())
    run["notes"].append("trained on 8 of 32 rows")
    Path("run.json").write_text(json.dumps(run | {"defenses": ["at", "harden"]}))
    Path("recipe.yaml").write_text("defenses: {at: {attack: pwws, num_clean_epochs: 1}}")
    upgraded = run_folder.read_run(Path())
    assert upgraded.all_notes() == run["notes"] and upgraded.trained_on_a_subset
    assert upgraded.substitute_vectors in run["notes"][0]
    assert upgraded.trained_against == ["pwws"] and "deepwordbug" in upgraded.noise_resembles
    model = record.read_record(STORED / "record-4.json").model
    assert model.has_substitute_vectors and not model.trained_on_a_subset


def test_what_was_made_from_mr_without_its_ellipses_joins_todays_results(cli, mr):
    splits = {
        name: [replace(row, texts=(row.input.replace("\x85", " "),)) for row in rows]
        for name, rows in mr.splits.items()
    }
    as_it_was = replace(mr, splits=splits).fingerprint()
    assert as_it_was != mr.fingerprint()
    stored = json.loads((STORED / "record-4.json").read_text())
    stored["model"]["trained_on"] = as_it_was[:12]
    for name, rows in splits.items():
        stored["sample"]["fingerprint"] = mr.fingerprint(rows)
        Path("old.json").write_text(json.dumps(stored))
        old = record.read_record(Path("old.json"))
        assert old.sample.fingerprint == mr.fingerprint(mr.splits[name])

    run = json.loads(Path(shutil.copytree(STORED / "run-1-lstm", "run"), "run.json").read_text())
    jobs = {"train": "train", "borrowed": {"validation": "validation", "test": "test"}}
    run["data"] |= {"name": "mr", "source": "mr", "fingerprint": as_it_was, "partition": jobs}
    Path("run/run.json").write_text(json.dumps(run))
    (row,) = evaluated(
        cli, "run", "--attacks", "wordcase", "-n", "4", "--label-map", "negative=bad,positive=good"
    )
    new = record.read_record(Path(row["record"]))
    assert new.sample.fingerprint == old.sample.fingerprint
    assert new.model.trained_on == old.model.trained_on == mr.fingerprint()[:12]


def test_a_stored_recipe_trains(cli):
    run = ta_defense.train(STORED / "recipe-1.yaml", dataset=STORED / "reviews.csv")
    assert run_folder.read_run(run).defenses == ["siwcon"]
    assert "alpha: 0.5" in (run / "recipe.yaml").read_text()


def test_a_stored_suite_names_its_cell_and_its_finished_evaluations_as_it_did():
    shutil.copy(STORED / "reviews.csv", ".")
    (cell,) = cells_of(STORED / "suite-1.yaml")
    assert cell.name == "g-cnn-reviews-seed0-80845a"
    recipe = resolved_recipe(cell.recipe, cell.model, cell.dataset, cell.seed, cell.settings)
    work = CellWork("suite", cell, recipe, Path("run"), Path(), "portable", CellInputs())
    digests = {work._receipt(each).stem[-10:] for each in cell.evaluations}
    assert digests == {"9d43a84868", "2510f69ff0", "304bcdef30"}


@pytest.mark.parametrize("name", EXPECTED["records"])
def test_a_stored_record_gives_the_figures_that_it_gave(name):
    rows = json.loads(ta_defense.rank(STORED / name, "json"))
    for row, then in zip(rows, EXPECTED["records"][name], strict=True):
        assert {key: row[key] for key in then} == pytest.approx(then)
    assert all("lstm" in ta_defense.rank(STORED / name, format) for format in FORMATS)


def test_a_run_on_a_file_that_was_misread_predicts_and_says_why_it_has_no_hold_out(
    cli, monkeypatch
):
    run, then = STORED / "run-1-bert", EXPECTED["misread"]["run-1-bert"]
    np.testing.assert_allclose(
        ta_defense.Predictor(run).logits(then["texts"]), then["logits"], atol=1e-5
    )
    monkeypatch.setenv("TA_DEFENSE_DATASET", str(STORED / then["data"]))
    result = cli("eval", run)
    assert result.exit_code == 2 and "held-out rows cannot be found" in result.stderr
    assert "gaps.csv has changed since training, or was misread then" in result.stderr
