"""Each defense that should raise accuracy under attack does, and normal training does not.

Every text of the task has one loud word that gives its class away, three quiet words that do so
too, and two that mean nothing. The attacker may mistype one word. A model that leans on the loud
word is then left to guess, and one that has learnt the quiet words as well is safe.

`harden` and RanMASK are expected to gain, since both classify texts without the loud word in every
step. The others are held to the task's clean accuracy alone:

- `at` finds its examples mostly in the weaker class. It mends that class and weakens the other, as
  docs/methods/defenses.md reports on MR, so its gain depends on the seed.
- SIWCon removes words only for its contrastive loss, and its gain depends on the seed too.
- FreeLB moves embeddings far less than a lost word does.
- Flooding and label smoothing never change the input.
"""

import random
from dataclasses import replace

import numpy as np
import pytest
from support import write_csv

import ta_defense
from ta_defense.api import train as train_module
from ta_defense.defenses import REGISTRY
from ta_defense.inference.run_folder import read_run
from ta_defense.resources import word_vectors
from ta_defense.support.patching import replaced
from ta_defense.threats.words import stop_words

SEED = 0
"""`UNDER_ATTACK` holds for each seed from 0 to 4."""
SMALL = {
    "epochs": 2,
    "batch_size": 16,
    "learning_rate": 0.02,
    "schedule": "constant",
    "hidden_size": 12,
    "word_model.dropout": 0,
    "tune_vectors": False,
}
UNDER_ATTACK = [
    # The recipe, and the least and the most accuracy that it may keep.
    ("normal", 0, 0.8),
    ("harden", 0.9, 1),
    ("ranmask", 0.9, 1),
]
NOT_EXPECTED_TO_GAIN = ["at", "flooding", "freelb", "label-smoothing", "siwcon"]


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Trains TextCNN on the task, over random vectors of which the loud words' are the longest."""
    known, loud = word_vectors("portable"), ["awful", "great"]
    plain = [word for word in known.words if word.isalpha() and word.islower() and len(word) > 4]
    others = [word for word in plain if word not in stop_words() and word not in loud][:34]
    quiet, fillers = [others[:12], others[12:24]], others[24:]
    generator, rows = random.Random(SEED), []
    for label in [0, 1] * 400:
        words = [loud[label], *generator.sample(quiet[label], 3), *generator.sample(fillers, 2)]
        generator.shuffle(words)
        rows.append((" ".join(words), label))
    file = write_csv(tmp_path_factory.mktemp("task") / "task.csv", ["text", "label"], rows)
    matrix = np.random.default_rng(SEED).normal(size=(36, 16)).astype(np.float32)
    matrix[:2] *= 3
    vectors = replace(known, words=loud + others, matrix=matrix)

    def trained(recipe):
        chosen = {"dataset": file, "seed": SEED, "out": tmp_path_factory.mktemp("run")}
        with replaced(train_module, "word_vectors", lambda _: vectors):
            return ta_defense.train(recipe, model="cnn", **chosen, settings=SMALL)

    return trained


def accuracy_under_attack(run):
    """Returns the lower of DeepWordBug's figure and that of trying a typo in every word.

    A word model reads all typos alike, so the second search is exhaustive. It stands in for the
    audit, which is slow, and a randomised model's draws cannot mislead it.
    """
    options = {"n": 80, "max_words_changed": 0.2, "audit": False, "out": run.parent / "results"}
    (row,) = ta_defense.evaluate(run, "deepwordbug", **options)
    assert row["clean_accuracy"] >= 0.95
    facts, predictor, survived = read_run(run), ta_defense.Predictor(run), []
    np.random.seed(SEED)
    for example in facts.data.partition.rows(facts.load_dataset(), "test")[1]:
        mistyped = [example.input.replace(word, f"{word}q") for word in example.input.split()]
        survived.append((predictor.logits(mistyped).argmax(1) == example.label).all())
    return min(row["accuracy_under_attack"], np.mean(survived))


def test_every_defense_is_in_the_table():
    attacked = {recipe for recipe, *_ in UNDER_ATTACK}
    assert attacked | set(NOT_EXPECTED_TO_GAIN) == {"normal", *REGISTRY}


@pytest.mark.parametrize(("recipe", "least", "most"), UNDER_ATTACK)
def test_accuracy_under_attack(train, recipe, least, most):
    assert least <= accuracy_under_attack(train(recipe)) <= most


@pytest.mark.parametrize("recipe", NOT_EXPECTED_TO_GAIN)
def test_the_other_defenses_keep_the_clean_accuracy(train, recipe):
    assert read_run(train(recipe)).test["accuracy"] >= 0.95
