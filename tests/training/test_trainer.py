"""`DefenseTrainer` as a user of `textattack.Trainer` meets it."""

import copy
from pathlib import Path

import pytest
import textattack
import torch
import transformers
from textattack.models.wrappers import HuggingFaceModelWrapper
from torch.nn.functional import cross_entropy

import ta_defense
from ta_defense import DefenseTrainer, SIWCon


@pytest.fixture
def wrapper(encoders):
    torch.manual_seed(0)
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    return HuggingFaceModelWrapper(
        transformers.AutoModelForSequenceClassification.from_pretrained(
            encoders["bert"], **no_dropout
        ),
        transformers.AutoTokenizer.from_pretrained(encoders["bert"]),
    )


@pytest.fixture
def arguments(easy_file, tmp_path):
    rows = [(e.input, e.label) for e in ta_defense.load_dataset(easy_file).splits["all"]]

    def build(repeats=1, **changes):
        settings = {"num_epochs": 1, "learning_rate": 3e-3, "num_warmup_steps": 2} | changes
        return {
            "train_dataset": textattack.datasets.Dataset(rows[:240] * repeats),
            "eval_dataset": textattack.datasets.Dataset(rows[240:]),
            "training_args": textattack.TrainingArgs(output_dir=str(tmp_path), **settings),
        }

    return build


def logits_of(wrapper, texts):
    return torch.from_numpy(ta_defense.Predictor(wrapper.model, wrapper.tokenizer).logits(texts))


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize("accumulation", [1, 2])
def test_with_no_defense_it_learns_what_the_stock_trainer_does(
    wrapper, arguments, texts, accumulation
):
    stock, untrained = copy.deepcopy(wrapper), logits_of(wrapper, texts)
    settings = {"gradient_accumulation_steps": accumulation, "repeats": 4 * accumulation}
    textattack.Trainer(stock, "classification", None, **arguments(**settings)).train()
    DefenseTrainer(wrapper, "classification", None, **arguments(**settings)).train()
    torch.testing.assert_close(
        logits_of(wrapper, texts), logits_of(stock, texts), atol=2e-3, rtol=0
    )
    assert (logits_of(wrapper, texts) - untrained).abs().max() > 0.5


def test_a_defense_changes_what_is_learnt_and_it_still_learns(wrapper, arguments, texts):
    plain = copy.deepcopy(wrapper)
    DefenseTrainer(plain, **arguments(num_epochs=3), defenses=[SIWCon(alpha=0)]).train()
    trainer = DefenseTrainer(wrapper, **arguments(num_epochs=3), defenses=[SIWCon(alpha=0.5)])
    trainer.train()
    assert trainer.evaluate() > 0.9
    assert (logits_of(wrapper, texts) - logits_of(plain, texts)).abs().max() > 0.05


def test_adversarial_training_takes_its_settings_from_the_stock_arguments(
    wrapper, arguments, monkeypatch
):
    found, step = {}, DefenseTrainer.training_step

    def checked(self, model, tokenizer, batch):
        texts, labels, is_adversarial = batch
        losses = cross_entropy(logits_of(wrapper, texts), labels, reduction="none")
        loss, *rest = step(self, model, tokenizer, batch)
        weighted = losses[~is_adversarial].sum() + 3 * losses[is_adversarial].sum()
        assert loss.item() == pytest.approx(weighted.item() / len(texts), abs=1e-4)
        epoch = len(self.history) + 1
        found[epoch] = found.get(epoch, 0) + int(is_adversarial.sum())
        return loss, *rest

    monkeypatch.setattr(DefenseTrainer, "training_step", checked)
    stock = arguments(num_epochs=3, num_clean_epochs=2, num_train_adv_examples=7, alpha=3.0)
    DefenseTrainer(wrapper, **stock, defenses=[ta_defense.AdversarialTraining()]).train()
    assert found == {1: 0, 2: 0, 3: 7}


def test_mixed_precision_gives_nearly_the_float32_gradient(wrapper, arguments, texts, monkeypatch):
    monkeypatch.setattr("ta_defense.training.trainer.fast_bfloat16", lambda _: True)
    batch = (texts, torch.arange(len(texts)) % 2, torch.zeros(len(texts), dtype=torch.bool))

    def gradient(**options):
        trainer = DefenseTrainer(wrapper, defenses=[SIWCon()], **arguments(), **options)
        torch.manual_seed(0)
        loss, *_ = trainer.training_step(wrapper.model, wrapper.tokenizer, batch)
        assert loss.dtype == torch.float32
        gradients = torch.autograd.grad(loss, list(wrapper.model.parameters()))
        return torch.cat([each.flatten() for each in gradients])

    exact, mixed = gradient(), gradient(mixed_precision=True)
    assert 1e-4 < (mixed - exact).norm() / exact.norm() < 0.1
    assert torch.equal(gradient(), exact)


def test_freelb_climbs_under_one_dropout_mask(wrapper, arguments, texts):
    for layer in wrapper.model.train().modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.5
    batch = (texts, torch.arange(len(texts)) % 2, torch.zeros(len(texts), dtype=torch.bool))

    def loss_and_next_draw(*defenses):
        trainer = DefenseTrainer(wrapper, defenses=defenses, **arguments())
        torch.manual_seed(0)
        loss, *_ = trainer.training_step(wrapper.model, wrapper.tokenizer, batch)
        return loss.item(), torch.rand(1).item()

    standing_still = ta_defense.FreeLB(step_size=1e-9)
    assert loss_and_next_draw(standing_still) == pytest.approx(loss_and_next_draw(), abs=1e-6)


def test_it_ends_on_the_best_epoch_not_the_last(wrapper, arguments):
    class Sabotage(ta_defense.Defense):
        def loss(self, step, loss):
            backwards = torch.nn.functional.cross_entropy(step.logits, 1 - step.targets)
            return backwards if len(trainer.history) >= 2 else loss

    trainer = DefenseTrainer(
        wrapper, **arguments(num_epochs=4), defenses=[Sabotage()], schedule="constant"
    )
    trainer.train()
    accuracies = [epoch["accuracy"] for epoch in trainer.history]
    assert accuracies[-1] < max(accuracies) == accuracies[trainer.best_epoch - 1]
    assert trainer.evaluate() == max(accuracies)


def test_the_stock_attack_argument_still_adds_adversarial_examples(runs, arguments):
    seen = []

    class Counting(ta_defense.Defense):
        def loss(self, step, loss):
            seen.append(int(step.is_adversarial.sum()))
            return loss

    wrapper = ta_defense.load(runs["lstm"])
    DefenseTrainer(
        wrapper,
        attack=ta_defense.build_attack("deepwordbug", wrapper),
        **arguments(num_clean_epochs=0, num_train_adv_examples=3),
        defenses=[SIWCon(), Counting()],
    ).train()
    assert sum(seen) == 3


def test_training_leaves_textattacks_globals_as_they_were(wrapper, arguments):
    def state():
        logger = textattack.shared.logger
        levels = [handler.level for handler in logger.handlers]
        return textattack.shared.utils.device, textattack.trainer.tqdm, levels

    before = state()
    DefenseTrainer(wrapper, **arguments(), device="cpu").train()
    assert state() == before


def test_length_grouping_visits_every_row_once_with_less_padding(wrapper, arguments):
    padding = {}
    for grouped in (False, True):
        torch.manual_seed(0)
        trainer = DefenseTrainer(wrapper, **arguments(), group_by_length=grouped)
        batches = [
            texts for texts, *_ in trainer.get_train_dataloader(trainer.train_dataset, None, 7)
        ]
        expected = sorted(row["text"] for row, _ in trainer.train_dataset[:])
        assert sorted(text for batch in batches for text in batch) == expected
        masks = [wrapper.tokenizer(batch, padding=True)["attention_mask"] for batch in batches]
        padding[grouped] = sum(row.count(0) for mask in masks for row in mask)
    assert padding[True] < padding[False] / 3


def test_the_best_model_folder_holds_the_model_that_is_kept(wrapper, arguments, texts, monkeypatch):
    # The clean epoch scores best, as it often does, but defends nothing.
    scores = iter([0.9, 0.7, 0.6])
    monkeypatch.setattr(
        "ta_defense.training.trainer.scores_of", lambda *_: {"accuracy": next(scores)}
    )
    given = arguments(num_epochs=3, load_best_model_at_end=True)
    defense = ta_defense.AdversarialTraining(share=0.05, num_clean_epochs=1)
    trainer = DefenseTrainer(wrapper, "classification", None, **given, defenses=[defense])
    trainer.train()
    folder = Path(given["training_args"].output_dir)
    assert trainer.best_epoch == 2 and "after 2 epochs" in (folder / "README.md").read_text()
    saved = ta_defense.Predictor(folder / "best_model").logits(texts)
    torch.testing.assert_close(torch.from_numpy(saved), logits_of(wrapper, texts))
