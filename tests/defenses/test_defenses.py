"""What every defense must do on every family of model, and what none may be asked to."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import evaluated, log_of, weights

import ta_defense
from ta_defense import DefenseTrainer, Predictor
from ta_defense.defenses import REGISTRY
from ta_defense.inference.run_folder import read_run
from ta_defense.resources import word_vectors
from ta_defense.schemas.recipe_layers import names_in, read_layers
from ta_defense.search.engine import _Searcher
from ta_defense.search.outcomes import Outcome
from ta_defense.training.attacking import TrainingAttacker
from ta_defense.victims.network import NetworkVictim

RECIPES = [
    "at",
    "at+siwcon",
    "flooding",
    "freelb",
    "harden",
    "label-smoothing",
    "ranmask",
    "siwcon",
]
SMALL = {"epochs": 3, "batch_size": 12, "learning_rate": 5e-3, "hidden_size": 12}
# One word carries the label of these short texts, and training is brief.
GENTLE = {"ranmask": {"share": 0.15}, "flooding": {"level": 0.05}, "freelb": {"step_size": 0.02}}
GENTLE |= {name: {"siwcon.alpha": 0.1} for name in ["siwcon", "at+siwcon"]}


@pytest.fixture(autouse=True)
def few_vectors(monkeypatch, easy_file):
    """The real ones, cut down, since a whole vocabulary would take most of the time."""
    whole = word_vectors("portable")
    used = set(easy_file.read_text().replace(",", " ").split())
    rows = [row for row, word in enumerate(whole.words) if row < 200 or word in used]
    few = replace(whole, words=[whole.words[row] for row in rows], matrix=whole.matrix[rows, :32])
    monkeypatch.setattr("ta_defense.api.train.word_vectors", lambda _: few)


def test_every_defense_is_in_the_shared_test():
    names = {name for each in RECIPES for name in names_in(read_layers(each), "defenses")}
    assert names == set(REGISTRY)


@pytest.mark.parametrize("family", ["lstm", "cnn", "bert"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_it_learns_repeats_resumes_saves_and_loads(
    recipe, family, easy_file, encoders, tmp_path, interrupting_epoch_three
):
    def train(name, **options):
        rate = {} if family == "bert" else {"learning_rate": 2e-2}
        settings = SMALL | GENTLE.get(recipe, {}) | rate
        chosen = {"model": encoders.get(family, family), "dataset": easy_file, "settings": settings}
        return ta_defense.train(recipe, out=tmp_path / name, **chosen, **options)

    whole = train("whole")
    with interrupting_epoch_three, pytest.raises(KeyboardInterrupt):
        train("resumed")
    assert weights(train("resumed", resume=True)) == weights(whole)
    assert read_run(whole).test["accuracy"] >= 0.9
    opened = Predictor(whole)
    assert opened.predict(["the film was superb", "to me the plot was awful"]) == ["good", "bad"]


@pytest.mark.parametrize(
    ("head", "label"), [("normal", "label"), ("dpm", "label"), ("dpm-siamese", "rating")]
)
def test_every_defense_trains_on_pairs_and_on_scores(head, label, pair_file, encoders, tmp_path):
    trained = set()
    for recipe in ["normal", *RECIPES]:
        if (recipe, label) != ("label-smoothing", "rating"):
            settings = {"epochs": 2, "train_rows": 24, "batch_size": 8, "learning_rate": 3e-3}
            settings |= {"at.share": 0.5, "query_budget_train": 20} if "at" in recipe[:2] else {}
            settings |= {"level": 5} if recipe == "flooding" else {}
            run = ta_defense.train(
                f"{head}+{recipe}",
                model=encoders["bert"],
                dataset=pair_file,
                label_column=label,
                out=tmp_path / recipe,
                settings=settings,
            )
            assert len(Predictor(run).predict([("a fine film", "it was lovely")])) == 1
            if not recipe.startswith("at"):  # A model so new may give an attack nothing to find.
                assert weights(run) not in trained
                trained.add(weights(run))


@pytest.mark.parametrize("accumulate", [False, True])
def test_adversarial_examples_are_kept_between_attacks_and_the_row_is_marked(
    cli, easy_file, monkeypatch, accumulate
):
    attacked, held = [], {}

    def noting_attacks(self, name, examples, *rest):
        attacked.append((len(held) + 1, len(examples)))
        return run_attack(self, name, examples, *rest)

    def noting_steps(self, model, tokenizer, batch):
        texts = (text for text, is_found in zip(batch[0], batch[2], strict=True) if is_found)
        held.setdefault(len(self.history) + 1, set()).update(texts)
        return training_step(self, model, tokenizer, batch)

    run_attack, training_step = TrainingAttacker.attack, DefenseTrainer.training_step
    monkeypatch.setattr(TrainingAttacker, "attack", noting_attacks)
    monkeypatch.setattr(DefenseTrainer, "training_step", noting_steps)
    settings = SMALL | {"epochs": 4, "attack_epoch_interval": 2, "accumulate": accumulate}
    run = ta_defense.train("at", model="cnn", dataset=easy_file, settings=settings)
    assert attacked == [(2, 24), (4, 24)]
    assert not held[1] and held[2] and held[2] == held[3] != held[4]
    assert (held[3] < held[4]) == accumulate
    rows = evaluated(cli, run, "--attacks", "deepwordbug,pwws", "-n", 2, "--no-audit")
    assert [row["seen_in_training"] for row in rows] == [True, False]
    assert cli("leaderboard").stdout.count("†") == 2  # The cell, and the note on it.


def test_adversarial_training_passes_over_an_epoch_that_leans_to_one_class(easy_file, monkeypatch):
    surviving_classes = iter([{0}, {0, 1}, {1}])

    def leaning(self, name, examples, seed):
        kept = next(surviving_classes)
        return [Outcome(e, "survived" if e.label in kept else "broken", e.label) for e in examples]

    monkeypatch.setattr(TrainingAttacker, "attack", lambda *_: [])
    monkeypatch.setattr(TrainingAttacker, "outcomes", leaning)
    settings = SMALL | {"epochs": 4, "learning_rate": 2e-2}
    run = read_run(ta_defense.train("at", model="cnn", dataset=easy_file, settings=settings))
    assert [epoch.get("weak_class_under_attack") for epoch in run.epochs] == [None, 0, 1, 0]
    assert run.best_epoch == 3


def test_an_attack_that_finds_nothing_warns_and_training_goes_on(cli, easy_file):
    quick = ("--model", "cnn", "--dataset", easy_file, "--set", "epochs=2")
    result = cli("train", "--recipe", "at", *quick, "--set", "query_budget_train=1")
    assert result.exit_code == 0 and "found nothing" in result.stderr
    (run,) = Path("runs").iterdir()
    assert "its adversarial training found no example to train on" in read_run(run).notes


@pytest.mark.parametrize("label", ["label", "rating"])
def test_adversarial_training_on_pairs_changes_the_second_text(
    label, pair_file, encoders, tmp_path, monkeypatch
):
    found, step = [], DefenseTrainer.training_step

    def noting(self, model, tokenizer, batch):
        found.extend(pair for pair, is_found in zip(batch[0], batch[2], strict=True) if is_found)
        return step(self, model, tokenizer, batch)

    monkeypatch.setattr(DefenseTrainer, "training_step", noting)
    settings = {"epochs": 10, "num_clean_epochs": 9, "batch_size": 4, "learning_rate": 2e-3}
    chosen = {"model": encoders["bert"], "dataset": pair_file, "label_column": label}
    ta_defense.train("at", **chosen, out=tmp_path / "run", settings=settings)
    rows = ta_defense.load_dataset(pair_file, label_column=label).splits["all"]
    firsts, seconds = zip(*(row.texts for row in rows), strict=True)
    assert found and all(first in firsts and second not in seconds for first, second in found)


def test_adversarial_training_under_another_name_is_marked_too(cli, easy_file):
    Path("mine.yaml").write_text(f"defenses: {{{REGISTRY['at']}: {{share: 0.05}}}}")
    run = ta_defense.train("mine.yaml", model="cnn", dataset=easy_file, settings=SMALL)
    (row,) = evaluated(cli, run, "--attacks", "deepwordbug", "-n", 2, "--no-audit")
    assert row["seen_in_training"]


def test_ranmask_draws_afresh_at_inference_and_is_audited_as_randomised(cli, easy_file):
    settings = SMALL | {"copies": 2, "epochs": 1}
    run = ta_defense.train("ranmask", model="cnn", dataset=easy_file, settings=settings)
    drawn = torch.tensor(Predictor(run).logits(["in the end the film was great"] * 20))
    assert drawn.std(0).min() > 0 and read_run(run).opens_with == "ta_defense.Predictor"
    (row,) = evaluated(cli, run, "--attacks", "deepwordbug", "-n", 3)
    assert row["errors"] == 0 and "it is randomised" in cli("leaderboard").stdout


def test_ranmasks_audit_follows_the_mean_of_its_draws_and_none_of_their_noise(easy_file):
    settings = SMALL | {"copies": 1, "epochs": 2}
    run = ta_defense.train("ranmask", model="cnn", dataset=easy_file, settings=settings)
    victim = NetworkVictim.from_folder(run, "ranmask", torch.device("cpu"), "auto")
    texts = ["in the end the film was great", "honestly the long ending was dreadful"]
    np.random.seed(0)
    drawn = np.stack([Predictor(run).logits([text] * 4000) for text in texts])
    guide = victim.search_logits(texts)
    assert (victim.search_logits(texts) == guide).all()
    # Nearer than the standard error of 16 draws.
    assert (abs(guide - drawn.mean(1)) < drawn.std(1) / 4).all()
    strict = ta_defense.Threshold(0.9).adjusted(guide, victim.traits.outputs)
    assert strict[0, 1] < guide[0, 1] - 2


def test_a_search_that_ranmasks_draws_mislead_is_not_repeated_in_float32(
    cli, easy_file, encoders, monkeypatch
):
    def noting(self, *arguments):
        outcome, agreed = search(self, *arguments)
        agreements.append(agreed)
        return outcome, agreed

    settings = SMALL | GENTLE["ranmask"] | {"copies": 1, "epochs": 4}
    run = ta_defense.train("ranmask", model=encoders["bert"], dataset=easy_file, settings=settings)
    search, agreements = _Searcher._search, []
    monkeypatch.setattr(_Searcher, "_search", noting)
    monkeypatch.setattr("ta_defense.victims.network.quickest_precision", lambda _: "bf16")
    (row,) = evaluated(cli, run, "--attacks", "deepwordbug", "--no-audit", "-n", 12)
    assert not all(agreements)
    assert len(agreements) == sum(line["verdict"] != "misclassified" for line in log_of(row))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["flooding+label-smoothing"], "do not combine"),
        (["siwcon+siwcon-random"], "two forms of siwcon"),
        (["dpm+siamese"], "each choose the model's head"),
        (["label-smoothing", "--dataset", "x.csv"], "needs classes"),
        (["label-smoothing", "--set", "smoothing=1"], "less than 1"),
        (["flooding", "--set", "level=-1"], "greater than or equal to 0"),
        (["freelb", "--set", "steps=1"], "greater than or equal to 2"),
        (["ranmask", "--set", "share=1"], "less than 1"),
        (["harden", "--set", "share=.nan"], "finite"),
        (["at", "--set", "attack=pws"], "Did you mean pwws"),
        (["at", "--set", "epochs=1"], "would never attack"),
    ],
)
def test_what_makes_no_sense_is_refused_before_training(cli, arguments, advice):
    Path("x.csv").write_text("text,label\na,0.5\nb,1.5\n")
    result = cli("train", "--recipe", *arguments)
    assert result.exit_code == 2 and advice in result.stderr and "Epoch" not in result.stderr
