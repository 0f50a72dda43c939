"""Transforms and challenges resume, and run on workers, as attacks do."""

from pathlib import Path

import pytest
import transformers
from support import evaluated, log_of, write_csv

import ta_defense
from ta_defense.evaluation.checks import predictions, rewrites

ROWS = [(f"a {mood} show number {n}", mood) for n in range(30) for mood in ("great", "dull")]


class Keyword(ta_defense.Victim):
    labels = ("dull", "great")

    def __init__(self, word="great", stop_at=None):
        self.word, self.stop_at, self.asked = word, stop_at, []

    def scores(self, texts):
        if self.stop_at in texts and len(texts) > 1:
            raise KeyboardInterrupt
        self.asked += texts
        return [[0.5, float(self.word in text or "number 29" in text)] for text in texts]


@pytest.fixture
def data():
    return write_csv(Path("x.csv"), ["text", "label"], ROWS)


def timeless(rows):
    return [(row | {"seconds": 0, "record": 0}, log_of(row)) for row in rows]


def test_interrupted_transforms_go_on_from_their_texts_and_answers(data, monkeypatch):
    def interrupting(example, *arguments):
        if len(made) == 90:
            made.append(None)
            raise KeyboardInterrupt
        made.append(example)
        return variant_of(example, *arguments)

    whole, resumed = Keyword(), Keyword()
    expected = ta_defense.evaluate(whole, "typos,keyboard", dataset=data, out="apart")
    made, variant_of = [], rewrites.variant_of
    monkeypatch.setattr(rewrites, "variant_of", interrupting)
    with pytest.raises(KeyboardInterrupt):
        ta_defense.evaluate(Keyword(), "typos,keyboard", dataset=data)
    rows = ta_defense.evaluate(resumed, "typos,keyboard", dataset=data)
    assert timeless(rows) == timeless(expected)
    assert len(made) == 2 * 60 + 1
    # Of 136 logged answers, a spread of 28 is asked for again.
    assert len(whole.asked) - len(resumed.asked) == 136 - 28


def test_an_interrupted_challenge_goes_on_unless_the_victim_has_changed(data, monkeypatch):
    def interrupted():
        batches = []

        def interrupting(victim, rows):
            if len(batches) == 3:
                raise KeyboardInterrupt
            batches.append(rows)
            return batch(victim, rows)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(predictions, "_batch", interrupting)
            ta_defense.evaluate(Keyword(), challenge=data)
        return [texts[0] for rows in batches for texts in rows]

    batch, whole, resumed = predictions._batch, Keyword(), Keyword()
    expected = ta_defense.evaluate(whole, challenge=data, out="apart")
    interrupted()
    assert timeless(ta_defense.evaluate(resumed, challenge=data)) == timeless(expected)
    assert len(whole.asked) - len(resumed.asked) == 32 - 16

    # It answers the rows that identify it as before, and all the later ones otherwise.
    later = {text for text, _ in ROWS[32:]}
    assert later & set(interrupted())
    changed = Keyword()
    changed.scores = lambda texts: [[2, 0] if t in later else whole.scores([t])[0] for t in texts]
    (row,) = ta_defense.evaluate(changed, challenge=data)
    assert row["record"] == str(next(Path("results").glob("*.json")))
    assert not any(x["prediction_after"] for x in log_of(row) if x["perturbed"][0] in later)


def test_workers_make_the_same_texts_and_answers_of_a_randomised_run(cli, easy_file, monkeypatch):
    settings = {"epochs": 1, "hidden_size": 8, "copies": 1, "share": 0.5}
    run = ta_defense.train("ranmask", model="cnn", dataset=easy_file, settings=settings)
    command = (run, "--attacks", "typos,swapsynwordnet", "--challenge", easy_file, "-n", 25)
    alone = evaluated(cli, *command, "--out", "alone")
    monkeypatch.setattr(rewrites, "variant_of", lambda *_: pytest.fail())
    monkeypatch.setattr(predictions, "_batch", lambda *_: pytest.fail())
    assert timeless(evaluated(cli, *command, "--workers", 2)) == timeless(alone)
    assert len(alone) == 3 and all(row["n"] for row in alone)


def test_a_randomised_runs_answers_do_not_depend_on_earlier_evaluations():
    stored = Path(__file__).parents[1] / "stored"
    rows = [(f"great awful {n}", "good") for n in range(100)]
    data = write_csv(Path("x.csv"), ["text", "label"], [*rows, ("awful", "bad")])
    run, options = stored / "run-1-ranmask", {"dataset": data}
    expected = ta_defense.evaluate(run, "typos", out="apart", **options)
    ta_defense.evaluate(run, "typos", n=40, **options)
    assert timeless(ta_defense.evaluate(run, "typos", **options)) == timeless(expected)


def test_a_models_scores_are_not_reused_as_its_classes():
    folder = Path(__file__).parents[1] / "stored/run-1-bert"
    config = transformers.AutoConfig.from_pretrained(folder, num_labels=1, problem_type=None)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained("one")
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained("one")
    rows = [(text, int(mood == "great")) for text, mood in ROWS[:8]]
    options = {"dataset": write_csv(Path("x.csv"), ["text", "label"], rows)}
    expected = ta_defense.evaluate("one", "typos", out="apart", **options)
    ta_defense.evaluate("one", "typos", task="regression", **options)
    assert timeless(ta_defense.evaluate("one", "typos", **options)) == timeless(expected)
