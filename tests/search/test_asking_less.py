"""The audit passes over questions that promise little, and still ends at the exact worst case."""

import string
import zlib
from functools import cache

import numpy as np
import pytest
import torch
from textattack.constraints import Constraint

from ta_defense.data.examples import Example
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.attack_threats import threat_of
from ta_defense.search.engine import audit_examples
from ta_defense.search.outcomes import attacked_text
from ta_defense.search.threat_space import ThreatSpace
from ta_defense.victims.base import Traits, Victim

SETUP = AttackSetup("deepwordbug", "portable", torch.device("cpu"))
TEXT = "wonderful charming picture"
DIRECTION = np.random.default_rng(0).normal(size=48)


@cache
def vector_of(word):
    """A word is read in pieces of three letters, so each typo is another input."""
    pieces = [word[start : start + 3].lower().encode() for start in range(0, len(word), 3)]
    return sum(np.random.default_rng(zlib.crc32(piece)).normal(size=48) for piece in pieces)


class Pieces(Victim):
    labels = ("0", "1")

    def __init__(self, bias, transparent=True):
        self.bias = bias
        self.traits = Traits("logits", batchable=True, transparent=transparent)

    def scores(self, texts):
        return [[0, self.bias + sum(map(vector_of, t.split())) @ DIRECTION] for t in texts]

    def input_keys(self, texts):
        return [text.lower() for text in texts]

    def word_vectors(self, words):
        return np.stack([*map(vector_of, words)]) if self.traits.transparent else None


def every_typo(word):
    cuts = [(word[:i], word[i], word[i + 1 :]) for i in range(len(word))]
    typos = {a + new + b + c for a, b, c in cuts for new in string.ascii_lowercase}
    typos |= {a + new + c for a, _, c in cuts for new in ["", *string.ascii_lowercase]}
    return typos | {a + c[:1] + b + c[1:] for a, b, c in cuts}


CLEAN = sum(vector_of(word) @ DIRECTION for word in TEXT.split())
WORST = sum(min(vector_of(t) @ DIRECTION for t in every_typo(word)) for word in TEXT.split())
ALL_TYPOS = sum(len(every_typo(word)) for word in TEXT.split())


def audit_of(victim):
    (outcome,) = audit_examples(SETUP, victim, [Example(0, (TEXT,), 1)], seed=0)
    return outcome


@pytest.mark.parametrize(("worst_margin", "verdict"), [(-1e-6, "broken"), (1e-6, "survived")])
def test_a_close_row_gets_its_exact_worst_case(worst_margin, verdict):
    assert audit_of(Pieces(worst_margin - WORST)).verdict == verdict


def test_a_row_far_from_the_boundary_is_spared_most_typos_unless_its_scores_may_lie():
    bias = 3 * (CLEAN - WORST) - CLEAN
    network, wrapper = audit_of(Pieces(bias)), audit_of(Pieces(bias, transparent=False))
    assert network.verdict == wrapper.verdict == "survived"
    assert network.stage_queries["threat"] < ALL_TYPOS / 2
    assert wrapper.stage_queries["threat"] >= ALL_TYPOS


def test_a_refused_change_is_not_checked_again_beside_more_changes():
    checked = []

    class NoX(Constraint):
        def _check_constraint(self, transformed_text, reference_text):
            checked.append(transformed_text.text)
            return "x" not in transformed_text.text

    example, attack = Example(0, (TEXT,), 1), SETUP.build(Pieces(0))
    attack.constraints = [NoX(compare_against_original=True)]
    space = ThreatSpace(attack, threat_of(attack, attacked_text(example)), example)
    assert space.first_allowed((), 2, ["pixture"]) is None
    first = space.first_allowed((), 0, ["wonderfol"])
    assert space.first_allowed(first, 2, ["pixture", "pictore"]) == (*first, (2, "pictore"))
    assert "wonderfol charming pixture" not in checked and len(checked) == 3
