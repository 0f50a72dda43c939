"""On a transformer, `harden` asks the model about its stand-ins, and trains on the worse copy."""

import pytest
import torch
from safetensors.torch import load_file

import ta_defense
from ta_defense import Predictor, Step
from ta_defense.defenses.harden_asking import LoneAnswers, logits_by_length, worse_of
from ta_defense.models.interface import encode

STAND_INS = ["superb", "awful", "film", "terrible", "great", "qzxjv"]


@pytest.fixture
def predictor(runs):
    return Predictor(runs["bert"])


def step_of(predictor, texts, targets):
    model, tokenizer = predictor.model, predictor.tokenizer
    batch = encode(tokenizer, texts, model.device)
    logits = model(**batch).logits
    return Step(
        model=model,
        tokenizer=tokenizer,
        batch=batch,
        targets=torch.tensor(targets),
        is_adversarial=torch.zeros(len(texts), dtype=torch.bool),
        logits=logits,
        representations=logits,
        embeddings=None,
        inputs=texts,
    )


def offers(row, word):
    return {(index,): each for index, each in enumerate(STAND_INS)} if word == "story" else {}


def test_each_class_gets_the_word_that_speaks_most_for_the_other(predictor):
    logits = predictor.logits(STAND_INS)
    leaning = logits[:, 1] - logits[:, 0]
    copies = LoneAnswers().worst_copies(step_of(predictor, ["the story"] * 2, [0, 1]), offers, 1)
    assert copies == [f"the {STAND_INS[pick]}" for pick in (leaning.argmax(), leaning.argmin())]


def test_an_answer_is_kept_for_some_steps_and_then_asked_again(predictor):
    answers, step = LoneAnswers(), step_of(predictor, ["the story"], [0])
    before = answers.worst_copies(step, offers, 1)
    step.model.classifier.weight.data.neg_()
    answers.next_step()
    assert answers.worst_copies(step, offers, 1) == before
    for _ in range(20):
        answers.next_step()
    assert answers.worst_copies(step, offers, 1) != before


def test_the_worse_copy_is_chosen_for_the_attacked_rows_alone(predictor):
    texts = ["the story was superb", "the story was awful"]
    classes = predictor.logits(texts).argmax(1).tolist()
    step = step_of(predictor, texts * 2, classes * 2)
    chosen = worse_of(step, [texts[0]] * 4, [texts[1]] * 4, rows=[0, 1, 3])
    assert chosen == [texts[1], texts[0], texts[0], texts[0]]


def test_batching_by_length_keeps_the_order(predictor, texts):
    logits = logits_by_length(step_of(predictor, texts[:1], [0]), texts[:11], at_once=3)
    assert logits.detach().numpy() == pytest.approx(predictor.logits(texts[:11]), abs=1e-4)


def test_the_token_table_can_learn_at_a_rate_of_its_own(runs, easy_file):
    rates = {"learning_rate": 1e-12, "embedding_learning_rate": 1e-2}
    settings = {"epochs": 1, "train_rows": 16, "warmup": 0, **rates}
    run = ta_defense.train("normal", model=runs["bert"], dataset=easy_file, settings=settings)
    before, after = (load_file(each / "model.safetensors") for each in (runs["bert"], run))
    moved = [name for name in before if (before[name] - after[name]).abs().max() > 1e-6]
    assert moved == ["bert.embeddings.word_embeddings.weight"]
