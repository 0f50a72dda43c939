"""`train` loses neither a finished model nor a file of the user's."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from support import weights

import ta_defense
from ta_defense.inference.run_folder import read_run
from ta_defense.resources import nltk_install
from ta_defense.resources.nltk_data import PACKAGES, has_nltk_data

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def train(cli, easy_file):
    quick = ("--model", "cnn", "--set", "epochs=1", "--set", "hidden_size=4")
    return lambda *more: cli("train", "--recipe", "normal", "--dataset", easy_file, *quick, *more)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def refuse_to_rename(monkeypatch, is_refused):
    """Fail as the kernel does for a mount point, or for a full disk."""
    rename = os.rename

    def guarded(source, destination):
        if is_refused(Path(source).resolve(), Path(destination).resolve()):
            raise OSError(errno.EBUSY, "Device or resource busy")
        rename(source, destination)

    monkeypatch.setattr(os, "rename", guarded)
    monkeypatch.setattr(shutil, "move", guarded)


def test_another_programs_run_json_does_not_make_a_run(train):
    Path("theirs").mkdir()
    Path("theirs/run.json").write_text('{"experiment": 7}')
    Path("theirs/results.txt").write_text("a month of work")
    before = contents("theirs")
    result = train("--out", "theirs", "--overwrite")
    assert result.exit_code == 2 and contents("theirs") == before


@pytest.mark.parametrize("stored", [None, "run-1-bert", "run-1-lstm"])
def test_overwrite_removes_only_what_training_wrote(train, runs, stored):
    shutil.copytree(STORED / stored if stored else runs["bert"], "run")
    Path("run/plots").mkdir()
    mine = {"notes.txt": b"mine", "plots/config.json": b"{}", ".env": b"KEY=1"}
    for name, content in (mine | {"model.py": b"# my own wrapper"}).items():
        Path("run", name).write_bytes(content)
    assert train("--out", "run", "--overwrite").exit_code == 0
    assert train("--out", "fresh").exit_code == 0
    expected = contents("fresh") | mine | {"model.py.kept-1": b"# my own wrapper"}
    assert contents("run") | {"run.json": b""} == expected | {"run.json": b""}


def test_a_users_file_with_a_name_of_ours_is_kept(train, runs, encoders, cli, easy_file):
    shutil.copytree(runs["cnn"], "run")
    Path("run/vocab.txt").write_text("my word list")
    bert = ("--model", encoders["bert"], "--dataset", easy_file, "--set", "epochs=1")
    result = cli("train", "--recipe", "normal", *bert, "--out", "run", "--overwrite")
    assert Path("run/vocab.txt.kept-1").read_text() == "my word list"
    assert "vocab.txt.kept-1" in result.stderr and "[CLS]" in Path("run/vocab.txt").read_text()


def test_training_into_a_mounted_folder_works_and_writes_nothing_beside_it(train, monkeypatch):
    volume = Path("parent/volume").resolve()
    (volume / "lost+found").mkdir(parents=True)
    refuse_to_rename(monkeypatch, lambda *paths: volume in paths)
    untouched = volume.parent.stat().st_mtime_ns
    for seed, more in enumerate([(), ("--overwrite",)]):
        assert train("--out", volume, "--seed", seed, *more).exit_code == 0
        assert read_run(volume).seed == seed and ta_defense.Predictor(volume).predict(["great"])
    assert volume.parent.stat().st_mtime_ns == untouched and not list(volume.glob(".*"))


def test_if_the_run_cannot_be_put_in_place_both_runs_are_kept(train, runs, monkeypatch):
    assert train("--out", "expected").exit_code == 0
    old = shutil.copytree(runs["lstm"], Path("old").resolve())

    def is_the_last_move(source, destination):
        return destination == old / "run.json" and source.parent.name.endswith(".partial")

    refuse_to_rename(monkeypatch, is_the_last_move)
    result = train("--out", old, "--overwrite")
    (kept,) = old.glob("run.finished-*")
    assert result.exit_code == 1 and str(kept) in result.stderr
    assert weights(kept) == weights("expected") and read_run(kept).recipe == "normal"
    shutil.rmtree(kept)
    assert contents(old) == contents(runs["lstm"])


def test_a_folder_that_fills_during_training_costs_neither_side(train, monkeypatch):
    def interfering(self):
        stock(self)
        Path("out").mkdir()
        Path("out/draft.txt").write_text("mine")

    stock = ta_defense.DefenseTrainer.train
    monkeypatch.setattr(ta_defense.DefenseTrainer, "train", interfering)
    result = train("--out", "out")
    assert result.exit_code == 2 and contents("out") == {"draft.txt": b"mine"}
    assert "out.finished-1" in result.stderr and read_run(Path("out.finished-1")).test


def test_a_model_survives_an_interruption_of_its_last_scoring(train, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ta_defense.training.fitting.scores_of", interrupted)
    assert train("--out", "out").exit_code == 1
    assert ta_defense.Predictor("out.finished-1").labels == ("bad", "good")


def test_setup_spares_other_packages_in_its_nltk_folder(monkeypatch, tmp_path):
    for package, names in PACKAGES.items():
        Path("source", package).mkdir(parents=True)
        for name in names:
            Path("source", package, name).write_text("data")
    theirs = tmp_path / "home/nltk_data/corpora/brown/ca01"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    monkeypatch.setenv("TA_DEFENSE_HOME", str(tmp_path / "home"))
    nltk_install.install_nltk_data(Path("source"))
    assert has_nltk_data() and theirs.read_text() == "theirs"
