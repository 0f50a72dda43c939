"""A user's own `Victim`, and the identity that gives each model a record of its own."""

import json
import pickle
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import evaluated, log_of, write_csv
from textattack.models.wrappers import ModelWrapper

import ta_defense
from ta_defense import InputError, Threshold, Traits, Victim
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.spec import Loading
from ta_defense.workers import shards

WORDS = ("old", "new", "long", "loud", "odd", "big")
# It reads its weights from a file that it names, which no digest of its code covers.
SAVED_WEIGHTS = """
import json, pathlib
from textattack.models.wrappers import ModelWrapper

class Bag(ModelWrapper):
    weights = json.loads(pathlib.Path("weights.json").read_text())

    def __call__(self, texts):
        unknown = self.weights["unknown"]
        return [[0, sum(self.weights.get(w, unknown) for w in text.split())] for text in texts]

model = Bag()
"""


@pytest.fixture
def data():
    rows = [(f"great {word} show", "good") for word in WORDS]
    rows += [(f"dull {word} show", "bad") for word in WORDS[:3]]
    return write_csv(Path("x.csv"), ["text", "label"], rows)


class Keyword(Victim):
    labels = ("bad", "good")

    def scores(self, texts):
        return [[0.3, 0.7] if "great" in text else [0.9, 0.1] for text in texts]


class KeywordWrapper(ModelWrapper):
    __call__ = Keyword.scores


def attacked(victim, data, attacks="deepwordbug", **options):
    (row,) = ta_defense.evaluate(victim, attacks, dataset=data, audit=False, **options)
    return row


def ends(row):
    return [(line["verdict"], line["perturbed"], line["queries"]) for line in log_of(row)]


def test_a_victim_is_attacked_as_the_same_wrapper_is(data):
    victim, wrapper = attacked(Keyword(), data), attacked(KeywordWrapper(), data)
    assert (victim["model"], wrapper["model"]) == ("Keyword", "KeywordWrapper")
    assert ends(victim) == ends(wrapper) and victim["clean_accuracy"] == 1
    assert victim["classes"]["good"]["accuracy_under_attack"] == 0


def test_a_batchable_victim_gets_larger_calls_and_the_same_results(data):
    class Batchable(Keyword):
        traits = Traits(batchable=True)

        def scores(self, texts):
            calls.append({text.split()[1] for text in texts if "[UNK] " in text[:6]})
            return super().scores(texts)

    calls = []
    assert ends(attacked(Batchable(), data)) == ends(attacked(Keyword(), data))
    assert max(map(len, calls)) > 1


def test_a_victim_may_give_labels_alone(data):
    class Labelling(Keyword):
        traits = Traits(outputs="labels")

        def scores(self, texts):
            return ["good" if "great" in text else "bad" for text in texts]

    row = attacked(Labelling(), data)
    assert row["clean_accuracy"] == 1 and row["errors"] == 0
    assert row["classes"]["good"]["accuracy_under_attack"] == 0
    with pytest.raises(InputError, match="gives labels"):
        attacked(Labelling(), data, threshold=0.8)


def test_a_victims_own_threshold_decides_unless_the_plan_has_one(data):
    class Strict(Keyword):
        decision = Threshold(0.8)

    assert attacked(Strict(), data)["clean_accuracy"] == 3 / 9
    assert attacked(Strict(), data, threshold=0.6)["clean_accuracy"] == 1


def test_what_a_victim_claims_of_itself_is_not_taken_on_trust(data):
    class Noisy(Keyword):
        traits = Traits(randomised=False, batchable=True, transparent=True)

        def scores(self, texts):
            return np.log(super().scores(texts)) + np.random.normal(0, 0.01, (len(texts), 2))

    model = json.loads(Path(attacked(Noisy(), data)["record"]).read_text())["model"]
    assert model["randomised"] and model["identity"]["outputs"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"labels": ("a", "b", "c")}, "names 3 labels, and gives 2"),
        ({"traits": Traits(outputs="labels")}, "Unknown label from the model"),
        ({"scores": lambda texts: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_a_faulty_victim_is_refused_by_name(data, changes, complaint):
    victim = Keyword()
    vars(victim).update(changes)
    with pytest.raises(InputError, match=f"Keyword.*{complaint}"):
        attacked(victim, data)


def test_an_object_of_another_kind_is_refused(data):
    with pytest.raises(InputError, match=r"must be a ta_defense\.Victim"):
        attacked(object(), data)


def test_workers_get_a_copy_of_a_victim_or_say_why_not(data):
    class Local(Victim):
        labels = ("bad", "good")

        def scores(self, texts):
            return [[0, text.count("great") - 0.5] for text in texts]

    victim = Local()
    assert ends(attacked(victim, data, workers=2)) == ends(attacked(victim, data, out="alone"))
    victim.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be copied to a worker"):
        attacked(victim, data, workers=2, seed=1)


@pytest.mark.parametrize("retrained", [{"great": 3}, {"unknown": 0.5}], ids=["clean", "mistyped"])
def test_a_file_that_loads_retrained_weights_gets_a_record_of_its_own(cli, data, retrained):
    weights = dict.fromkeys([*WORDS, "show", "unknown"], 0) | {"great": 1, "dull": -1}
    Path("own.py").write_text(SAVED_WEIGHTS)
    records = []
    for each in (weights, weights, weights | retrained):
        Path("weights.json").write_text(json.dumps(each))
        (row,) = evaluated(cli, "own.py", "--dataset", data, "--attacks", "typos")
        records.append(row["record"])
    assert records[0] == records[1] != records[2]
    assert len(list(Path("results").glob("*.json"))) == 2
    names = [row["group"] for row in json.loads(ta_defense.rank(format="json"))]
    assert len(set(names)) == 2 and all(name.startswith("own.py (") for name in names)


def test_a_folders_identity_covers_its_tokenizer_and_not_the_records_in_it(cli, runs):
    run = shutil.copytree(runs["lstm"], Path("run"))
    command = (run, "--attacks", "typos", "-n", 3, "--out", run)
    (first,), (second,) = evaluated(cli, *command), evaluated(cli, *command)
    settings = json.loads((run / "tokenizer_config.json").read_text())
    (run / "tokenizer_config.json").write_text(json.dumps(settings | {"model_max_length": 3}))
    (third,) = evaluated(cli, *command)
    assert first["record"] == second["record"] != third["record"]


def test_a_victim_does_not_inherit_the_survivors_of_its_sturdier_namesake(data):
    class Spelling(Keyword):
        def scores(self, texts):
            is_good = [not set("dul") & set(t) if self.forgives else "great" in t for t in texts]
            return np.eye(2)[np.array(is_good, dtype=int)]

    def first_line(forgives):
        victim = Spelling()
        victim.forgives = forgives
        # With so small a budget, the logged outputs are those of a clean text, on which both agree.
        row = attacked(victim, data, only_label="good", query_budget=1)
        return json.loads(Path(row["record"]).with_suffix(".jsonl").read_text())

    write_csv(data, ["text", "label"], [("a great show", "good"), ("a dull show", "bad")])
    assert first_line(True)["run"] == first_line(True)["run"] != first_line(False)["run"]


def test_a_worker_loads_a_victim_once_for_all_of_its_shards(data):
    Path("own.py").write_text(SAVED_WEIGHTS)
    Path("weights.json").write_text('{"unknown": 2}')
    spec = replace(find_victims("own.py")[0], loading=Loading(("a show",)))
    sent = pickle.dumps(spec.pinned_to(spec.load("cpu")))
    assert shards._loaded(pickle.loads(sent), "cpu") is shards._loaded(pickle.loads(sent), "cpu")


def test_a_victim_may_have_a_tokenizer_of_its_own(data):
    victim = Keyword()
    victim.tokenizer = str.split
    assert ends(attacked(victim, data)) == ends(attacked(Keyword(), data, out="apart"))


def test_a_file_that_exits_does_not_pass_the_gate(cli, data):
    Path("own.py").write_text("raise SystemExit(0)")
    result = cli("eval", "own.py", "--dataset", data, "--attacks", "pwws", "--fail-under", 25)
    assert result.exit_code == 2 and "exits when it is run" in result.stderr


def test_what_a_file_prints_stays_out_of_the_json(cli, data):
    Path("own.py").write_text(SAVED_WEIGHTS + "print('loaded')")
    Path("weights.json").write_text('{"unknown": 0, "great": 2}')
    (row,) = evaluated(cli, "own.py", "--dataset", data, "--attacks", "typos")
    assert row["clean_accuracy"] == 1


def test_a_path_is_never_taken_for_a_named_dataset(data):
    assert attacked(Keyword(), data.rename("mr"), "typos")["n"] == 9


def test_runs_whose_folders_share_their_names_each_keep_their_training_rows_out():
    rows = [(f"{mood} show {n}", mood) for n in range(30) for mood in ("great", "dull")]
    runs, settings = [], {"epochs": 1, "hidden_size": 4}
    for folder, part in (("a", rows[:20]), ("b", rows[20:40])):
        file = write_csv(Path(f"{folder}.csv"), ["text", "label"], part)
        out = Path(folder, "runs/x")
        runs.append(
            ta_defense.train("normal", model="cnn", dataset=file, out=out, settings=settings)
        )
    whole = write_csv(Path("whole.csv"), ["text", "label"], rows)
    found = ta_defense.evaluate(runs, "typos", dataset=whole)
    assert [row["model"] for row in found] == ["runs/x-1", "runs/x-2"]
    # The last 20 rows, and the two that each run held out for its test.
    assert [row["n"] for row in found] == [24, 24]
