"""The engine against stock `Attack.attack`, and through interruptions, workers and Ray."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from support import evaluated, log_of, write_csv
from textattack.shared.utils import set_seed

import ta_defense
from ta_defense.attacks import MAIN_ATTACKS
from ta_defense.data.examples import Example
from ta_defense.evaluation.checks import attack_steps
from ta_defense.evaluation.journal import Journal
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import attack_examples
from ta_defense.speed.seeding import example_seed
from ta_defense.victims.folder_spec import FolderSpec, folder_files
from ta_defense.victims.network import NetworkVictim
from ta_defense.victims.python_specs import FileSpec

CPU = torch.device("cpu")
TEXTS = [
    "the film was great",
    "honestly the plot and the music were awful",
    "i think the cast was lovely , and the ending superb",
    "a boring script",
]
# It can be made to kill its process once, or to wait, on meeting the word "trap".
KEYWORD_MODEL = """
import os, pathlib, time
from textattack.models.wrappers import ModelWrapper

HOME = pathlib.Path({home!r})

class Keyword(ModelWrapper):
    def __call__(self, texts):
        if any("trap" in text and "[UNK]" in text for text in texts):
            if (HOME / "die").exists():
                (HOME / "die").unlink()
                os._exit(9)
            while (HOME / "wait").exists():
                (HOME / "waiting").touch()
                time.sleep(0.05)
        word = (HOME / "word").read_text()
        return [[0.2, 0.8] if word in text else [0.9, 0.1] for text in texts]

model = Keyword()
"""


@pytest.fixture
def keyword(cli):
    Path("own.py").write_text(KEYWORD_MODEL.format(home=str(Path.cwd())))
    Path("word").write_text("great")
    rows = [(f"great {word} show", 1) for word in ("old", "new", "trap", "long", "loud", "odd")]
    write_csv(Path("x.csv"), ["text", "label"], [*rows, ("dull show", 0)])
    return ["--model-from-file", "own.py", "--dataset", "x.csv", "--attacks", "deepwordbug"]


@pytest.fixture
def attacked(monkeypatch):
    """The ids of the examples that this process has attacked."""
    ids = []

    def counting(setup, victim, examples, seed, **kept):
        ids.extend(example.id for example in examples)
        return attack_examples(setup, victim, examples, seed, **kept)

    monkeypatch.setattr(attack_steps, "attack_examples", counting)
    return ids


@pytest.mark.parametrize("name", MAIN_ATTACKS)
def test_any_number_in_flight_gives_what_stock_attack_does(runs, name):
    plain = ta_defense.load(runs["bert"])
    examples = [Example(i, (t,), int(plain([t]).argmax())) for i, t in enumerate(TEXTS)]
    victim = NetworkVictim.from_folder(runs["bert"], "bert", CPU, "fp32")
    setup = AttackSetup(name, "portable", CPU)
    found = [
        {
            (o.example.id, o.verdict, o.perturbed, o.queries)
            for o in attack_examples(setup, victim, examples, 0, in_flight)
        }
        for in_flight in (3, 1)
    ]
    stock, expected = ta_defense.build_attack(name, plain), set()
    for example in examples:
        set_seed(example_seed(0, name, example.id))
        result = stock.attack(example.input, example.label)
        verdict = "broken" if result.perturbed_result.output != example.label else "survived"
        expected.add((example.id, verdict, (result.perturbed_text(),), result.num_queries))
    assert found == [expected, expected]


def test_a_larger_sample_reuses_what_is_done_and_a_change_reuses_nothing(cli, runs, attacked):
    run = shutil.copytree(runs["lstm"], Path("run"))
    command = [run, "--attacks", "deepwordbug", "-n"]
    evaluated(cli, *command, 3)
    (resumed,) = evaluated(cli, *command, 5)
    assert len(attacked) == len(set(attacked)) == 5
    (fresh,) = evaluated(cli, *command, 5, "--out", "apart")
    assert log_of(resumed) == log_of(fresh)

    attacked.clear()
    command.insert(1, "--no-audit")
    evaluated(cli, *command, 2)
    assert not attacked
    evaluated(cli, *command, 2, "--seed", 1)
    settings = json.loads((run / "tokenizer_config.json").read_text())
    (run / "tokenizer_config.json").write_text(json.dumps(settings | {"model_max_length": 3}))
    evaluated(cli, *command, 2)
    shutil.copytree(runs["cnn"], run, dirs_exist_ok=True)
    evaluated(cli, *command, 2)
    evaluated(cli, *command, 2, "--precision", "fp32")
    assert len(attacked) == 8


def test_changed_data_or_a_wrappers_changed_files_are_attacked_again(cli, keyword, attacked):
    keyword.append("--no-audit")
    evaluated(cli, *keyword)
    Path("x.csv").write_text(Path("x.csv").read_text().replace("loud", "calm"))
    attacked.clear()
    evaluated(cli, *keyword)
    assert attacked == [4]
    Path("word").write_text("o")
    (row,) = evaluated(cli, *keyword)
    assert len(attacked) == 8 and row["clean_accuracy"] == 6 / 7
    evaluated(cli, *keyword)  # The stale lines of the first log spoil none of the later ones.
    assert len(attacked) == 8


def test_transforms_reuse_their_predictions(cli, runs, monkeypatch):
    command = [runs["lstm"], "--attacks", "typos", "-n", 5]
    (first,) = evaluated(cli, *command)
    monkeypatch.setattr("ta_defense.evaluation.checks.predictions._batch", lambda *_: pytest.fail())
    (again,) = evaluated(cli, *command)
    assert first | {"seconds": 0} == again | {"seconds": 0}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_evaluation_goes_on(cli, keyword, attacked, ending):
    (expected,) = evaluated(cli, *keyword, "--out", "apart")
    before_the_trap = [line["id"] for line in log_of(expected)].index(2)
    Path("wait").touch()
    program = Path(sys.executable).with_name("ta-defense")
    with subprocess.Popen(
        [program, "eval", *keyword],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path("waiting").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        second = cli("eval", *keyword)
        process.send_signal(ending)
        said = process.communicate(timeout=60)[1]
    assert second.exit_code == 2 and "Another process" in second.stderr
    assert ("same command again" in said) == (ending == signal.SIGINT) and "Traceback" not in said
    assert not list(Path("results").glob("*.json"))

    (journal,) = Path("results").glob("*.partial.jsonl")
    journal.write_text(journal.read_text()[:-20])
    Path("wait").unlink()
    attacked.clear()
    (row,) = evaluated(cli, *keyword)
    assert log_of(row) == log_of(expected) and len(attacked) == 7 - (before_the_trap - 1) < 7
    assert sorted(path.suffix for path in Path("results").iterdir()) == [".json", ".jsonl"]


def test_workers_give_the_same_results_though_one_dies(cli, keyword, attacked):
    Path("die").touch()
    (spread,) = evaluated(cli, *keyword, "--workers", 2, "--out", "spread")
    assert not attacked and not Path("die").exists()
    (alone,) = evaluated(cli, *keyword)
    assert log_of(spread) == log_of(alone) and spread["errors"] == 0


def test_ray_gives_the_same_results_from_shipped_files_though_a_worker_dies(
    cli, keyword, runs, cluster, attacked, monkeypatch
):
    def read_and_hide(spec):
        hidden = spec.path.rename("hidden").resolve()
        return folder_files(hidden)

    def put_back(spec):
        Path("hidden").rename("run")  # Its turn is over, and replay loads it here.
        return [spec.path]

    monkeypatch.setattr(FolderSpec, "files", read_and_hide)
    monkeypatch.setattr(FileSpec, "files", put_back)
    shutil.copytree(runs["lstm"], "run")
    alone = evaluated(cli, "run", *keyword, "--out", "alone")
    attacked.clear()
    Path("die").touch()
    spread = evaluated(cli, "run", *keyword, "--ray", cluster)
    assert not attacked and not Path("die").exists()
    assert [*map(log_of, spread)] == [*map(log_of, alone)]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_keeps_what_is_finished_and_leaves_no_record(
    cli, keyword, attacked, monkeypatch
):
    def note(journal, key, line):
        if len(noted) == 3:
            Path("/dev/full").write_text("more")
        noted.append(real(journal, key, line))

    keyword.append("--no-audit")
    noted, real = [], Journal.note
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "note", note)
        result = cli("eval", *keyword)
    assert result.exit_code == 1 and "No space" in result.stderr and "again" in result.stderr
    assert not list(Path("results").glob("*.json"))
    attacked.clear()
    evaluated(cli, *keyword)
    assert len(attacked) == 7 - 3
