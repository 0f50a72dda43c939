"""`harden` searches the whole threat behind the run's guards, and keeps every class up."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from rapidfuzz.distance import OSA
from support import write_csv

import ta_defense
from ta_defense import Harden, InputError, Predictor, Spelling
from ta_defense.api.train import defenses_and_guards, resolved_recipe
from ta_defense.defenses.harden_blending import blend_vectors
from ta_defense.defenses.harden_validation import Attacked
from ta_defense.defenses.losses import balanced_bounded_loss
from ta_defense.defenses.noise import Change, Noise
from ta_defense.inference.run_folder import read_run
from ta_defense.models.vocabulary import word_vocabulary

WORDS = ["full", "dull", "fall", "fuel", "ful", "fulfil", "entire", "film", "the", "then"]
QUICK = {"epochs": 2, "hidden_size": 8, "learning_rate": 0.02, "batch_size": 16}


@pytest.fixture(scope="module")
def tokenizer():
    return word_vocabulary([], WORDS, np.eye(len(WORDS), dtype=np.float32))[0]


def read_as(tokenizer, stand_ins):
    return {" ".join(tokenizer.convert_ids_to_tokens(list(ids))) for ids in stand_ins}


def test_a_word_model_is_offered_every_typo_that_it_can_tell_apart(tokenizer):
    noise = Noise(tokenizer, most_synonyms=100, typos=1)
    near = {word for word in WORDS if OSA.distance(word, "full") == 1}
    for word in ("full", "Full"):
        assert read_as(tokenizer, noise.listed(word, Change.TYPO)) - {"full"} == near | {"[UNK]"}
    assert "entire" in read_as(tokenizer, noise.listed("full", Change.SYNONYM))
    # As in TextAttack, only the lower-case form is a stop word.
    assert not noise.listed("the", Change.TYPO) and noise.listed("The", Change.TYPO)


def test_behind_a_guard_it_is_offered_only_what_gets_past(tokenizer):
    guard = Spelling(words="full dull entire film", margin=1)
    noise = Noise(tokenizer, 100, 8, [guard], uses=Counter(full=100, entire=100))
    assert set(noise.listed("entire", Change.TYPO).values()) == {"entire"}
    assert {"full", "dull"} <= set(noise.listed("full", Change.TYPO).values())
    assert "fall" not in noise.listed("full", Change.TYPO).values()
    assert set(Noise(tokenizer, 0, 20, [guard]).drawn("entire").values()) == {"entire"}


def test_blending_draws_a_rare_stand_in_to_its_common_word(tokenizer):
    table, ids = torch.eye(len(tokenizer)), tokenizer.get_vocab()
    blend_vectors(table, Noise(tokenizer, 0, 1, uses=Counter(full=30, dull=1)), strength=0.1)
    columns = [ids["full"], ids["dull"]]
    assert table[ids["dull"], columns].tolist() == pytest.approx([3 / 5, 2 / 5])
    assert table[ids["full"], columns].tolist() == pytest.approx([31 / 31.1, 0.1 / 31.1])
    for untouched in ("film", "[UNK]"):
        assert table[ids[untouched], ids[untouched]] == 1


def test_the_bounded_loss_follows_its_equation_and_lets_a_hopeless_row_go():
    logits = torch.tensor([[0.5, 0, 0, 0], [0.1, 0.3, 0, 0], [0, 0.2, 0, 0], [20, 0, 0, 0]])
    targets = [0, 0, 1, 1]
    kept = [math.sqrt((3 * row).softmax(0)[y]) for row, y in zip(logits, targets, strict=True)]
    shares = [1 / (sum(kept[2 * y : 2 * y + 2]) + 0.5) for y in targets]
    loss = balanced_bounded_loss(logits.requires_grad_(), torch.tensor(targets), torch.ones(4))
    assert loss.item() == pytest.approx(2 * np.average(1 - np.array(kept), weights=shares))
    pull = torch.autograd.grad(loss, logits)[0].abs().sum(1)
    assert pull[3] < 1e-9 < pull[:3].min()


def test_a_model_that_leans_under_attack_scores_nothing_until_it_is_evened_out():
    labels = np.array([0, 1] * 50)
    clean = np.stack([0 * labels, 8.0 * labels - 4], axis=1)
    copies = np.stack([0 * labels, 0.4 * labels - 1], axis=1)
    attacked = Attacked(labels, clean, copies[None])
    assert attacked.scores(None) == {"weak_class_estimate": 0, "selection": 0.8}
    assert attacked.scores(flagged=0)["weak_class_estimate"] == 1
    assert 0.6 < attacked.evening_shift() < 0.7
    assert attacked.scores(None, attacked.evening_shift())["selection"] == 1
    assert Attacked(labels[:20], clean[:20], copies[None, :20]).evening_shift() == 0


def test_a_recipe_of_the_release_keeps_its_search():
    stored = {"share": 0.5, "synonyms": 8, "typos": 2, "weight": 0.1, "consistency": 0.2}
    Path("r.yaml").write_text(yaml.safe_dump({"format_version": 1, "defenses": {"harden": stored}}))
    defenses, _ = defenses_and_guards(resolved_recipe("r.yaml", None, None, None, {}))
    assert defenses["harden"] == Harden(**stored, search="drawn", first_weight=None, blend=0)


def test_only_the_flagged_class_gets_noise_and_its_figure_chooses_the_epoch(easy_file, monkeypatch):
    changed, noisy_copies = set(), Harden.noisy_copies

    def noting(self, step):
        copies = noisy_copies(self, step)
        rows = zip(step.inputs, copies, step.targets.tolist(), strict=True)
        changed.update(step.model.config.id2label[y] for old, new, y in rows if old != new)
        return copies

    monkeypatch.setattr(Harden, "noisy_copies", noting)
    options = {"model": "cnn", "dataset": easy_file, "settings": QUICK}
    folder = ta_defense.train("windows+harden", flagged="BAD", **options)
    recipe, run = yaml.safe_load((folder / "recipe.yaml").read_text()), read_run(folder)
    assert changed == {"bad"}
    assert recipe["defenses"]["harden"]["flagged"] == "bad"
    assert recipe["guards"]["windows"]["flagged"] == "bad"
    assert run.best_epoch == 1 + np.argmax([epoch["selection"] for epoch in run.epochs])
    with pytest.raises(InputError, match="spam"):
        ta_defense.train("harden", flagged="spam", **options)


def test_a_classifier_is_taught_its_own_answers_on_unlabelled_texts(runs, easy_file, monkeypatch):
    taught, loss = {}, Harden.loss

    def noting(self, step, *rest):
        taught.update(zip(step.inputs, step.targets.tolist(), strict=True))
        return loss(self, step, *rest)

    monkeypatch.setattr(Harden, "loss", noting)
    new = ["the story was superb", "the story was awful"]
    rows = [line.split(",") for line in easy_file.read_text().splitlines()[1::7]]
    few = write_csv(Path("few.csv"), ["text", "label"], rows)
    Path("more.txt").write_text("\n".join([*new, "", *(text.upper() for text, _ in rows)]))
    options = {"dataset": few, "unlabelled": "more.txt", "settings": {"epochs": 1}}
    run = ta_defense.train("harden", model=runs["lstm"], **options)
    assert [taught[text] for text in new] == Predictor(runs["lstm"]).logits(new).argmax(1).tolist()
    assert taught[new[0]] != taught[new[1]]
    assert "also trained on 2 texts that it labelled itself" in read_run(run).notes
    with pytest.raises(InputError, match="needs a trained classifier"):
        ta_defense.train("harden", model="cnn", **options)
