"""`bench` and `setup --suite`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import ta_defense
from ta_defense.schemas.suite import shipped_suites

SUITE = """
recipes: [normal, {{name: gentle, recipe: siwcon, settings: {{alpha: 0.1}}}}]
models: cnn
datasets: [{datasets}]
seeds: [0]
settings: {{epochs: 1, hidden_size: 4, tune_vectors: false}}
n: 3
audit: false
evaluations:
  - attacks: deepwordbug
  - {{attacks: [typos], n: 5}}
"""


def statuses(result):
    return [line[:13].strip() for line in result.stdout.partition("\n\n")[0].splitlines()]


def test_a_suite_goes_past_a_failed_cell_and_skips_what_is_done(cli, easy_file, monkeypatch):
    Path("s.yaml").write_text(SUITE.format(datasets=f"gone.csv, {easy_file}"))
    assert statuses(cli("bench", "s.yaml", "--dry-run")) == ["to train"] * 4
    assert not Path("runs").exists()
    first = cli("bench", "s.yaml")
    assert statuses(first) == ["failed", "done"] * 2 and "gone.csv" in first.stdout
    assert first.exit_code == 1 and "2 of 4 cells failed" in first.stderr
    rows = json.loads(ta_defense.rank("results/s", "json"))
    assert {(row["recipe"], row["attack"]) for row in rows} == {
        (recipe, attack) for recipe in ("normal", "gentle") for attack in ("deepwordbug", "typos")
    }
    assert "alpha: 0.1" in next(Path("runs/s").glob("gentle*/recipe.yaml")).read_text()

    monkeypatch.setattr("ta_defense.api.cell_work.train", lambda *_, **__: pytest.fail())
    next(Path("results/s").glob("gentle*.json")).unlink()
    again = cli("bench", "s.yaml", "--shard", "2/2")
    assert again.exit_code == 0 and statuses(again) == ["already done", "done"]

    stored = next(Path("runs/s").glob("normal*/recipe.yaml"))
    stored.write_text(stored.read_text().replace("batch_size: 32", "batch_size: 8"))
    assert "other settings" in cli("bench", "s.yaml", "--shard", "2/4").stdout


def test_a_rows_command_makes_the_same_figures_from_nothing(cli, easy_file):
    Path("my suite.yaml").write_text(SUITE.format(datasets=easy_file).replace("[0]", "[0, 1]"))
    ta_defense.bench("my suite.yaml", runs="first/runs", out="first/records")
    first = json.loads(ta_defense.rank("first/records", "json"))
    (command,) = {row["command"] for row in first if row["recipe"] == "gentle"}
    assert f"`{command}`" in ta_defense.rank("first/records", "md")
    assert statuses(cli(*shlex.split(command)[1:])) == ["done"] * 2

    def weights_and_verdicts(folder):
        records = [json.loads(file.read_text()) for file in sorted(folder.rglob("gentle*.json"))]
        return [
            (r["model"]["fingerprint"], [(a["verdicts"], a["queries"]) for a in r["attacks"]])
            for r in records
        ]

    again = weights_and_verdicts(Path("results"))
    assert len(again) == 4 and again == weights_and_verdicts(Path("first/records"))


def test_shards_share_out_every_cell_once(cli):
    Path("s.yaml").write_text("recipes: [normal, siwcon]\nmodels: [lstm, cnn]\nseeds: [0, 1, 2]")
    whole = [report["cell"] for report in ta_defense.bench("s.yaml", dry_run=True)]
    parts = [ta_defense.bench("s.yaml", dry_run=True, shard=f"{i}/5") for i in range(1, 6)]
    assert len(set(whole)) == 12
    assert sorted(report["cell"] for part in parts for report in part) == sorted(whole)


@pytest.mark.parametrize("name", shipped_suites())
def test_shipped_suites_pass_a_dry_run(cli, name):
    result = cli("bench", name, "--dry-run")
    assert result.exit_code == 0 and set(statuses(result)) == {"to train"}


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("recipe: [normal]", [], "Did you mean recipes"),
        ("recipes: [siwcom]", [], "Did you mean siwcon"),
        ("recipes: normal\nattacks: pws", [], "Did you mean pwws"),
        ("recipes: siwcon\nsettings: {alpha: -1}", [], "alpha"),
        ("models: lstm", [], "names no recipes"),
        ("recipes: normal", ["--only", "siwcon*"], "No cell is named siwcon*"),
        ("recipes: normal", ["--shard", "0/2"], "I/N"),
        (f"recipes: {['normal'] * 200}\nseeds: {list(range(200))}", [], "limit is 10,000"),
    ],
)
def test_a_bad_suite_is_refused_before_any_work(cli, text, options, advice):
    Path("s.yaml").write_text(text)
    result = cli("bench", "s.yaml", *options)
    assert result.exit_code == 2 and advice in result.stderr and not Path("runs").exists()


def test_a_missing_challenge_is_found_before_any_training(cli):
    Path("s.yaml").write_text("recipes: normal\nchallenge: gone.jsonl")
    assert "no file or folder gone.jsonl" in cli("setup", "--suite", "s.yaml").stderr
    result = cli("bench", "s.yaml")
    assert statuses(result) == ["failed"] and "no file or folder gone.jsonl" in result.stdout
    assert not Path("runs").exists()


def test_an_unsuited_transform_is_found_before_any_training(cli, easy_file):
    Path("s.yaml").write_text(f"recipes: normal\ndatasets: {easy_file}\nattacks: [typos, swapant]")
    result = cli("bench", "s.yaml")
    assert statuses(result) == ["failed"] and "SwapAnt cannot run on" in result.stdout
    assert not Path("runs").exists()


def test_setup_fetches_what_a_suite_names_and_says_what_it_could_not(cli, monkeypatch):
    fetched = []
    monkeypatch.setattr("ta_defense.inference.locating.model_folder", fetched.append)
    Path("s.yaml").write_text(
        "recipes: normal\nmodels: [lstm, an/encoder]\ndatasets: [mr, gone.csv]"
    )
    result = cli("setup", "--suite", "s.yaml")
    assert fetched == ["an/encoder"] and result.exit_code == 2 and "gone.csv" in result.stderr


def test_a_cell_is_not_done_once_its_runs_model_has_changed(cli, easy_file):
    Path("s.yaml").write_text(
        "recipes: normal\nmodels: cnn\nsettings: {epochs: 1, hidden_size: 4}\n"
        f"datasets: {easy_file}\nattacks: typos\nthreshold: 0.6"
    )
    (report,) = ta_defense.bench("s.yaml")
    assert json.loads(Path(*report["records"]).read_text())["model"]["threshold"] == 0.6
    settings = Path(report["run"], "tokenizer_config.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model_max_length": 3}))
    assert ta_defense.bench("s.yaml", dry_run=True)[0]["status"] == "to evaluate"


@pytest.mark.parametrize("changed", ["challenge.csv", "reviews.csv", "data/sms_spam/train.csv"])
def test_a_cell_is_not_done_once_a_file_that_it_read_has_changed(
    cli, easy_file, monkeypatch, changed
):
    Path("data/sms_spam").mkdir(parents=True)
    monkeypatch.setenv("TA_DEFENSE_DATA", str(Path("data").resolve()))
    rows = easy_file.read_text().replace(",good", ",ham").replace(",bad", ",spam")
    for name in ("challenge.csv", "reviews.csv", "data/sms_spam/train.csv"):
        Path(name).write_text(rows)
    Path("s.yaml").write_text(
        "recipes: normal\nmodels: cnn\nsettings: {epochs: 1, hidden_size: 4}\n"
        f"datasets: {'sms_spam' if 'sms' in changed else 'reviews.csv'}\nchallenge: challenge.csv"
    )

    def status():
        return ta_defense.bench("s.yaml", dry_run=True)[0]["status"]

    assert statuses(cli("bench", "s.yaml")) == ["done"] and status() == "already done"
    Path(changed).write_text(rows + "one more row,ham\n")
    assert status() == ("to evaluate" if changed == "challenge.csv" else "failed")
    shutil.rmtree("runs")
    assert status() == "to train"
    Path(changed).write_text(rows)
    assert status() == "already done"
