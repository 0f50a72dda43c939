"""`--minutes` and `--max-queries` end an evaluation on its first rows, and it can go on."""

import io
import json
import re
import time
from pathlib import Path

import pytest
from rich.console import Console
from support import evaluated, log_of, write_csv

import ta_defense
from ta_defense.evaluation import together, watching
from ta_defense.search import engine
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.support import budget, progress

# Sorted by label, as files often are. No typo breaks a dull row, so those are the slow ones.
ROWS = [(f"{mood} show {n}", mood) for mood in ("dull", "great") for n in range(20)]
COUNTING_FILE = """
from textattack.models.wrappers import ModelWrapper

class Counting(ModelWrapper):
    def __call__(self, texts):
        with open({count!r}, "a") as count:
            count.write("." * len(texts))
        return [[0.2, 0.8] if "great" in text else [0.9, 0.1] for text in texts]

model = Counting()
"""


class Keyword(ta_defense.Victim):
    labels = ("dull", "great")
    asked = 0

    def scores(self, texts):
        self.asked += len(texts)
        return [[0.5, float("great" in text)] for text in texts]


class Retrying(Keyword):
    def scores(self, texts):
        super().scores(texts)
        self.charge_queries(len(texts))
        return super().scores(texts)


@pytest.fixture
def data():
    return write_csv(Path("x.csv"), ["text", "label"], ROWS)


@pytest.fixture
def counting_file(data):
    Path("own.py").write_text(COUNTING_FILE.format(count=str(Path("count").resolve())))
    return ["own.py", "--dataset", data, "--attacks", "deepwordbug"]


@pytest.fixture(autouse=True)
def short_audit(shorten_audits):
    shorten_audits(30)


def stored(row):
    """Return a row's record and log, without their times and why the evaluation ended."""
    text = re.sub(r'"(seconds|created)":[^,]*,', "", Path(row["record"]).read_text())
    return json.loads(text) | {"stopped": None}, log_of(row)


def texts_of(row):
    return [(line["id"], line["verdict"], line["perturbed"]) for line in log_of(row)]


def test_a_cap_is_never_passed_and_more_of_it_ends_with_the_unbudgeted_record(data):
    options = {"attacks": "deepwordbug,padding,typos", "dataset": data, "challenge": data, "n": 20}
    free = Keyword()
    whole = ta_defense.evaluate(free, out="whole", **options)
    cap, sizes = free.asked * 2 // 3, []
    while not sizes or sizes[-1] < 20:
        rows = ta_defense.evaluate(victim := Keyword(), max_queries=cap, **options)
        assert victim.asked <= cap and len(sizes) < 5
        sizes.append(rows[0]["n"])
        if len(sizes) == 1:
            assert {row["stopped_by"] for row in rows} == {"max_queries"}
            assert len(rows[0]["classes"]) == 2 and not rows[0]["audit"]["cut_short"]
            smaller = ta_defense.evaluate(Keyword(), out="smaller", **options | {"n": sizes[0]})
            assert stored(rows[0])[0]["attacks"] == stored(smaller[0])[0]["attacks"]
    assert len(sizes) > 1 and sizes == sorted(set(sizes))
    assert list(map(stored, rows)) == list(map(stored, whole)) and not rows[0]["stopped_by"]
    assert {path.name for path in Path("results").iterdir()} == {
        path.name for path in Path("whole").iterdir()
    }


@pytest.mark.parametrize("keeps_all", [True, False])
def test_models_share_a_cap_with_their_retries_and_end_on_the_same_rows(
    data, monkeypatch, keeps_all
):
    monkeypatch.setattr(together, "_MOST_BYTES_TO_KEEP_ALL", 1e15 if keeps_all else 0)
    victims = [Keyword(), Retrying()]
    first, second = ta_defense.evaluate(victims, "deepwordbug", dataset=data, max_queries=3000)
    assert 2700 < sum(victim.asked for victim in victims) <= 3000
    assert 4 < first["n"] == second["n"] < len(ROWS)
    assert texts_of(first) == texts_of(second)


def test_the_replay_is_within_the_cap(data):
    def asked(out, **options):
        victims = [Keyword(), Retrying()]
        rows = ta_defense.evaluate(victims, "deepwordbug", dataset=data, n=2, out=out, **options)
        return sum(victim.asked for victim in victims), rows[-1]["replayed_accuracy"]

    needed, replayed = asked("whole", max_queries=10**6)
    used, cut = asked("capped", max_queries=needed - 1)
    assert used < needed and replayed is not None and cut is None


def test_workers_share_the_cap(cli, counting_file):
    (row,) = evaluated(cli, *counting_file, "--no-audit", "--max-queries", 800, "--workers", 2)
    assert 700 < Path("count").stat().st_size <= 800 and 0 < row["n"] < len(ROWS)


def test_a_cap_that_finishes_no_row_gives_no_record(cli, counting_file):
    result = cli("eval", *counting_file, "--max-queries", 50)
    assert result.exit_code == 1 and "--max-queries ran out before the first row" in result.stderr
    assert Path("count").stat().st_size <= 50 and not list(Path().glob("results/*.json"))


def test_a_network_is_charged_for_each_text(monkeypatch, data):
    from ta_defense.inference.search import SearchPredictor

    def counting(self, inputs):
        asked.extend(inputs)
        return network_logits(self, inputs)

    asked, network_logits = [], SearchPredictor.network_logits
    monkeypatch.setattr(SearchPredictor, "network_logits", counting)
    run = Path(__file__).parents[1] / "stored/run-1-bert"
    options = {"label_map": {"dull": 0, "great": 1}, "precision": "fp32", "max_queries": 400}
    (row,) = ta_defense.evaluate(run, "deepwordbug", dataset=data, **options)
    assert 300 < len(asked) <= 400 and row["stopped_by"] == "max_queries"


def test_an_audit_that_is_cut_short_says_so_has_no_rank_and_fails_the_gate(cli, counting_file):
    command = [*counting_file, "--only-label", "dull", "-n", 4]
    evaluated(cli, *command, "--no-audit", "--out", "plain")
    cap = Path("count").stat().st_size + 10
    result = cli("eval", *command, "--max-queries", cap, "--fail-under", 1)
    assert result.exit_code == 1 and "audit of own.py under deepwordbug was cut" in result.stderr
    assert "?100.0" in result.stdout and "its audit was cut short" in result.stdout
    ta_defense.evaluate(Keyword(), "deepwordbug", dataset="x.csv", only_label="dull", n=4)
    ranked = {row["model"]: row for row in json.loads(ta_defense.rank(format="json"))}
    assert ranked["own.py"]["rank"] is None and ranked["own.py"]["audit"]["cut_short"] == 4
    assert (
        ranked["Keyword"]["rank"] == 1 and ranked["Keyword"]["board"] == ranked["own.py"]["board"]
    )
    assert cli("eval", *command, "--fail-under", 99).exit_code == 0


def test_the_gate_holds_the_first_rows_to_their_interval(cli, counting_file):
    command = [*counting_file, "--only-label", "dull", "--max-queries", 700, "--json"]
    result = cli("eval", *command, "--fail-under", 95)
    assert json.loads(result.stdout)[0]["audited_accuracy"] == 1
    assert result.exit_code == 1 and "too few" in result.stderr
    assert cli("eval", *command, "--fail-under", 20).exit_code == 0


def test_minutes_end_in_time_and_keep_the_slow_row(data, monkeypatch):
    class Clock:
        """Each query takes a tenth of a second, and one about the slow row a whole one."""

        now = 0.0

        def monotonic(self):
            return self.now

    class Slow(Keyword):
        def scores(self, texts):
            clock.now += sum(1 if text.endswith(slow) else 0.1 for text in texts)
            return super().scores(texts)

    options = {"attacks": "deepwordbug", "dataset": data, "audit": False}
    (whole,) = ta_defense.evaluate(Keyword(), out="whole", **options)
    slow, clock = log_of(whole)[6]["original"][0][-7:], Clock()
    monkeypatch.setattr(budget, "time", clock)
    (row,) = ta_defense.evaluate(Slow(), minutes=1, **options)
    assert 50 < clock.now <= 60 and row["stopped_by"] == "minutes"
    assert 6 < row["n"] < len(ROWS) and texts_of(row) == texts_of(whole)[: row["n"]]


def test_minutes_do_not_wait_for_a_worker(cli, counting_file):
    # No worker even starts in this time.
    started = time.monotonic()
    result = cli("eval", *counting_file, "--minutes", 0.02, "--workers", 2)
    assert result.exit_code == 1 and "--minutes ran out" in result.stderr
    assert time.monotonic() - started < 5


def test_rounds_build_an_attack_and_fit_the_stand_in_no_more_than_one_round_does(data, monkeypatch):
    def counting(setup, victim):
        built.append(setup.name)
        return build(setup, victim)

    built, build = [], AttackSetup.build
    monkeypatch.setattr(AttackSetup, "build", counting)
    engine._fitted.cache_clear()
    ta_defense.evaluate(Keyword(), "deepwordbug", dataset=data)
    fits = engine._fitted.cache_info()
    assert built == ["deepwordbug"] * 2 and fits.misses == 1 and fits.hits > 0


@pytest.mark.parametrize("is_terminal", [False, True])
def test_figures_are_shown_as_they_grow(cli, counting_file, monkeypatch, is_terminal):
    console = Console(file=io.StringIO(), force_terminal=is_terminal, width=200)
    monkeypatch.setattr(progress, "_console", console)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0)
    monkeypatch.setattr(watching, "_FREE_SECONDS", 1e9)  # Or a busy machine would skip figures.
    update = progress.Live.update
    monkeypatch.setattr(progress.Live, "update", lambda *given: update(*given, refresh=True))
    (row,) = evaluated(cli, *counting_file, "-n", 12)
    shown = console.file.getvalue()
    first = sum(line["verdict"] == "survived" for line in log_of(row)[:4]) / 4
    assert f"DeepWordBug: {first:.1%} of 4 rows" in shown and re.search(r"about 0:\S+ left", shown)
    assert f"after the audit {row['audited_accuracy']:.1%} of 12 rows" in shown
