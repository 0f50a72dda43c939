"""The committed leaderboard, and the scripts that write its tables."""

import html
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ta_defense
from ta_defense.attacks import resolve_attacks
from ta_defense.records.schema import read_record
from ta_defense.records.upgrade import upgraded_record
from ta_defense.schemas.suite import shipped_suites

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "leaderboard"


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


@pytest.fixture
def check(monkeypatch):
    import publish

    def run(root):
        monkeypatch.setattr("sys.argv", ["publish.py", "--check", "--root", str(root)])
        publish.main()

    return run


def test_the_generated_files_are_what_the_records_give(check, tmp_path, monkeypatch):
    # That holds also for a contributor whose copy of a dataset is not ours.
    (tmp_path / "sst2").mkdir()
    (tmp_path / "sst2" / "train.csv").write_text("text,label\nfine,1\ndull,0\n")
    monkeypatch.setenv("TA_DEFENSE_DATA", str(tmp_path))
    check(ROOT)


def test_the_check_notices_a_changed_verdict_and_a_record_of_no_cell(check, tmp_path, monkeypatch):
    import publish

    # Two suites are enough, once the pages have been written from them alone.
    suites = {name: shipped_suites()[name] for name in ("defenses", "small-models")}
    monkeypatch.setattr(publish, "shipped_suites", lambda: suites)
    for name in ("docs", *(f"leaderboard/{suite}" for suite in suites)):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(FOLDER / "README.md", tmp_path / "leaderboard")
    monkeypatch.setattr("sys.argv", ["publish.py", "--root", str(tmp_path)])
    publish.main()
    check(tmp_path)
    file = next(f for f in sorted(tmp_path.rglob("*.json")) if read_record(f).attacks)
    record = json.loads(file.read_text())
    record["attacks"][0]["verdicts"] = record["attacks"][0]["verdicts"].replace("B", "M")
    file.write_text(json.dumps(record))
    with pytest.raises(SystemExit, match=r"README\.md.*index\.html"):
        check(tmp_path)
    shutil.copy(file, file.with_name("stray.json"))
    with pytest.raises(SystemExit, match=r"stray\.json"):
        check(tmp_path)


def test_the_folder_is_small_and_holds_records_alone():
    # Git ignores the example logs, which a contributor's folder may hold.
    files = [f for f in FOLDER.rglob("*") if f.is_file() and f.suffix != ".jsonl"]
    assert "/leaderboard/**/*.jsonl" in (ROOT / ".gitignore").read_text()
    assert sum(file.stat().st_size for file in files) < 10_000_000
    others = {file.name for file in files if file.suffix not in (".json", ".done")}
    assert others == {"README.md", "index.html"}
    assert "Successful attacks" not in (FOLDER / "index.html").read_text()
    for file in FOLDER.rglob("*.json"):
        record = read_record(file)  # Its schema has no place for a text.
        stored = upgraded_record(json.loads(file.read_text()))
        assert record.model_dump(mode="json", exclude_unset=True) == stored
        assert record.origin and all(attack.audit for attack in record.attacks)


def test_every_row_has_a_command_that_names_finished_cells():
    lines = ta_defense.rank(FOLDER, "md").splitlines()
    rows = [line for line in lines if re.match(r"\| .*\d\.\d.* \|$", line)]
    assert any("snli" in row for row in rows) and all("`" in row for row in rows)
    page = ta_defense.rank(FOLDER, "html")
    commands = {row.split("`")[1] for row in rows}
    assert commands == set(re.findall(r"<code>(ta-defense bench.*?)</code>", html.unescape(page)))
    for command in commands:
        _, _, suite, _, only = shlex.split(command)
        assert any(FOLDER.glob(f"{suite}/.{only}-*.done")), command


def test_a_retrained_model_does_not_meet_its_old_self_in_a_table_of_transforms():
    suites = [FOLDER / "mr", FOLDER / "small-models"]
    for table in ta_defense.rank(suites, "md").split("### "):
        assert len(set(re.findall(r"ta-defense bench (\S+)", table))) < 2, table


def test_a_gains_interval_is_the_wider_of_two_paired_ones():
    from gains import gain

    random = np.random.default_rng(0)
    baseline, defended = 100.0 * (random.random((2, 3, 200)) < [[[0.2]], [[0.3]]])
    for luck in (0, 30):
        shifted = defended + luck * np.arange(3)[:, None]
        found = gain(dict(enumerate(baseline)), dict(enumerate(shifted)) | {9: shifted[0]})
        tests = [stats.ttest_rel(shifted.mean(axis), baseline.mean(axis)) for axis in (0, 1)]
        widest = max(test.confidence_interval().high for test in tests)
        assert found.seeds == 3 and found.points + found.reach == pytest.approx(widest)


def test_each_claim_names_what_a_record_would():
    from claims import DPM, SIWCON

    for measure in {claim.measure for claim in SIWCON + DPM} - {"clean"}:
        assert [measure] in resolve_attacks(measure)


@pytest.mark.parametrize(
    ("model", "measure", "claimed", "points", "reach", "expected"),
    [
        ("bert-base-uncased", "deepwordbug", 50, 48, 4, "held"),
        ("bert-base-uncased", "deepwordbug", 50, 20, 4, "not held"),
        ("bert-base-uncased", "deepwordbug", 5, 3, 4, "not held"),
        ("bert-base-uncased", "clean", -0.7, -1, 1.5, "held"),
        ("bert-base-uncased", "textfooler", 22, 22, 4, "not comparable"),
        ("lstm", "deepwordbug", 19, 19, 4, "not comparable"),
    ],
)
def test_a_claims_verdict(model, measure, claimed, points, reach, expected):
    from claims import Claim, verdict
    from gains import Gain

    claim = Claim(model, "mr", "normal", "siwcon", measure, claimed)
    assert verdict(claim, Gain(10, 10 + points, reach, 1)).startswith(expected)
    assert verdict(claim, None) == "not run"
