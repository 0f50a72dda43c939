"""Searches share a wrapper's calls only where that changes none of their results."""

import random
import threading
import zlib

import numpy as np
import pytest
import torch
from textattack.models.wrappers import ModelWrapper

from ta_defense import Traits
from ta_defense.data.examples import Example
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import attack_examples
from ta_defense.victims.supplied import supplied_victim

NOUNS = ("show", "film", "story", "picture", "drama", "comedy")
TEXTS = [f"great {noun} tonight" + " indeed" * index for index, noun in enumerate(NOUNS)]


class Bag(ModelWrapper):
    def __init__(self, extra=lambda text, texts: 0, traits=None):
        self.extra, self.traits, self.calls, self.threads = extra, traits, [], set()

    def __call__(self, texts):
        self.calls.append(texts)
        self.threads.add(threading.get_ident())
        return [[0, self.score(text) + self.extra(text, texts)] for text in texts]

    def score(self, text):
        return 2 * ("great" in text) - 1 + zlib.crc32(text.encode()) / 2**33


def ends(wrapper):
    victim = supplied_victim(wrapper, TEXTS, "bag")
    wrapper.calls.clear()
    setup = AttackSetup("deepwordbug", "portable", torch.device("cpu"))
    examples = [Example(index, (text,), 1) for index, text in enumerate(TEXTS)]
    outcomes = list(attack_examples(setup, victim, examples, 0))
    assert not any(outcome.error for outcome in outcomes)
    return {o.example.id: (o.verdict, o.perturbed, o.queries) for o in outcomes}


def most_examples_in_a_call(wrapper):
    return max(sum(noun in " ".join(texts) for noun in NOUNS) for texts in wrapper.calls)


def test_a_wrapper_that_ignores_its_batch_is_shared_with_the_same_results():
    found, apart = Bag(), Bag(traits=Traits(batchable=False))
    assert ends(found) == ends(apart)
    assert (most_examples_in_a_call(found), most_examples_in_a_call(apart)) == (len(NOUNS), 1)
    assert max(map(len, found.calls)) == 32 and found.threads == {threading.get_ident()}


@pytest.mark.parametrize(
    "extra",
    [
        lambda text, texts: 1e-4 * max(map(len, texts)),
        lambda text, texts: 1e-3 * len(texts),
        lambda text, texts: 1e-3 * texts.index(text),
        lambda text, texts: 0.01 * random.random(),
        lambda text, texts: 0 * random.random(),
    ],
    ids=["padding", "size", "place", "noise", "idle draws"],
)
def test_a_wrapper_that_reads_its_batch_or_draws_is_not_shared(extra):
    assert not supplied_victim(Bag(extra), TEXTS, "bag").traits.batchable


@pytest.mark.parametrize(
    "draw",
    [random.random, np.random.random, lambda: torch.rand(()).item()],
    ids=["python", "numpy", "torch"],
)
def test_draws_that_no_probe_shows_are_those_of_one_search_at_a_time(draw):
    def extra(text, texts):
        return 0 if "great" in text else draw()

    assert ends(Bag(extra)) == ends(Bag(extra, Traits(batchable=False)))


def test_sharing_stops_when_a_verdict_differs_from_the_shared_answer():
    wrapper = Bag(lambda text, texts: 0 if "great" in text else len(texts))
    victim = supplied_victim(wrapper, TEXTS, "bag")
    victim.search_scores(["dull film", "so dull", "so dull"])
    assert wrapper.calls[-1] == ["so dull", "dull film"]
    victim.prediction("so dull")
    victim.search_scores(["dull film", "so dull", "so dull"])
    assert wrapper.calls[-1] == ["dull film", "so dull", "so dull"]
