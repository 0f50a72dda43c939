"""Each defense's loss, against its equation written out plainly."""

import random

import pytest
import torch
from torch.nn.functional import cross_entropy, kl_div

from ta_defense import Flooding, FreeLB, Harden, LabelSmoothing, Predictor, RanMask, Step
from ta_defense.defenses import noise
from ta_defense.guards.base import GuardContext, rewrite_inputs
from ta_defense.guards.ranmask import RandomMasking
from ta_defense.models.interface import encode, represent, tapped_embeddings

TEXTS = ["the film was not great", "honestly the long ending was dreadful", "a lovely cast"]


@pytest.fixture
def step(run):
    opened = Predictor(run)
    batch = encode(opened.tokenizer, TEXTS, opened.model.device)
    with tapped_embeddings(opened.model) as embeddings:
        logits, representations = represent(opened.model, batch)
    return Step(
        model=opened.model,
        tokenizer=opened.tokenizer,
        batch=batch,
        targets=torch.tensor([0, 1, 1]),
        is_adversarial=torch.zeros(3, dtype=torch.bool),
        logits=logits,
        representations=representations,
        embeddings=embeddings[0],
        inputs=TEXTS,
    )


def assert_same_loss(defense, step, expected):
    actual = defense.loss(step, cross_entropy(step.logits, step.targets))
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    table = step.model.get_input_embeddings().weight
    ours, theirs = (torch.autograd.grad(x, table, retain_graph=True) for x in (actual, expected))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-5)


def test_label_smoothing_is_pytorchs(step):
    expected = cross_entropy(step.logits, step.targets, label_smoothing=0.3)
    assert_same_loss(LabelSmoothing(smoothing=0.3), step, expected)


def test_flooding_descends_above_its_level_and_climbs_below(step):
    loss = cross_entropy(step.logits, step.targets)
    assert_same_loss(Flooding(level=loss.item() / 2), step, loss)
    assert_same_loss(Flooding(level=loss.item() + 1), step, 2 * (loss.item() + 1) - loss)


def test_freelb_is_the_mean_loss_along_projected_ascent(step):
    mask = step.batch["attention_mask"]
    clean = step.model.get_input_embeddings()(step.batch["input_ids"])
    unit = clean[mask.bool()].norm(dim=1).mean().item()
    losses = []
    for row, length in enumerate(mask.sum(1)):
        shift = torch.zeros_like(clean[row, :length])
        for _ in range(4):
            shift.requires_grad_()
            logits = step.model(inputs_embeds=(clean[row, :length] + shift)[None]).logits
            losses.append(cross_entropy(logits, step.targets[row, None]))
            (gradient,) = torch.autograd.grad(losses[-1], shift, retain_graph=True)
            shift = shift.detach() + 0.2 * unit * gradient / gradient.norm()
            if shift.norm() > 0.3 * unit:
                shift *= 0.3 * unit / shift.norm()
    assert_same_loss(FreeLB(steps=4, step_size=0.2, max_norm=0.3), step, sum(losses) / len(losses))


def test_harden_mixes_the_loss_of_its_copies_and_adds_their_divergence(step):
    defense = Harden(weight=0.7, consistency=2)
    random.seed(0)
    copies = defense.noisy_copies(step)
    assert copies != TEXTS and " not " in copies[0]
    noisy = step.model(**encode(step.tokenizer, copies, step.model.device)).logits
    divergence = kl_div(noisy.log_softmax(1), step.logits.softmax(1), reduction="batchmean")
    clean_loss, noisy_loss = (cross_entropy(each, step.targets) for each in (step.logits, noisy))
    random.seed(0)
    assert_same_loss(defense, step, 0.3 * clean_loss + 0.7 * noisy_loss + 2 * divergence)


def test_harden_picks_the_stand_in_that_harms_most(step, monkeypatch):
    offered = {"lovely": ["superb", "terrible", "excellent"]}
    monkeypatch.setattr(noise, "stand_ins", lambda word, *_: offered.get(word, []))
    assert Harden().noisy_copies(step) == [*TEXTS[:2], "a terrible cast"]


def test_harden_takes_a_smaller_copy_that_the_model_does_worse_on(step, monkeypatch):
    offered = {"honestly": ["awful"], "long": ["awful"], "ending": ["awful"]}
    monkeypatch.setattr(noise, "stand_ins", lambda word, *_: offered.get(word, []))
    awful = step.tokenizer.convert_tokens_to_ids("awful")

    def resists_heavy_changes(_model, _inputs, given, output):
        output.logits[:, 1] += 100 * (given["input_ids"] == awful).sum(1).ge(2)

    with step.model.register_forward_hook(resists_heavy_changes, with_kwargs=True):
        whole, worst = (Harden(share=1, smaller=s).noisy_copies(step) for s in ((), (1, 2)))
    assert whole[1].count("awful") > worst[1].count("awful") == 1
    assert worst[::2] == TEXTS[::2]


def test_ranmask_hides_its_share_of_each_text_and_nothing_else(runs):
    tokenizer, words = Predictor(runs["bert"]).tokenizer, list("abcdefghij")
    guards, context = RanMask(share=0.3).inference_guards(), GuardContext(tokenizer)
    pairs = rewrite_inputs(guards, [(" ".join(words), "alone")] * 50, context)
    for first, second in pairs:
        kept = [new == old for new, old in zip(first.split(), words, strict=True)]
        assert first.count("[MASK]") == kept.count(False) == 3 and second == "alone"
    assert len(set(pairs)) > 20


@pytest.mark.parametrize("words", [1, 4, 10, 37])
def test_even_maskings_hide_as_many_words_as_random_ones_and_each_equally_often(runs, words):
    tokenizer, text = Predictor(runs["bert"]).tokenizer, " ".join(["word"] * words)
    guard, context = RandomMasking(share=0.3), GuardContext(tokenizer)
    for side in zip(*guard.even_maskings((text, text), context), strict=True):
        hidden = torch.tensor([[word == "[MASK]" for word in each.split()] for each in side])
        assert set(hidden.sum(1).tolist()) == {guard.rewrite(text, context).count("[MASK]")}
        assert hidden.sum(0).max() - hidden.sum(0).min() <= 1
