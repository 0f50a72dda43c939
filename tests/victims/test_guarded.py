"""Guards around any victim, with nothing written to disk."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import log_of, write_csv

import ta_defense
from ta_defense import InputError, Threshold, Traits, Victim
from ta_defense.support.budget import Budget, spending
from ta_defense.victims.fitting_guards import guards_for
from ta_defense.victims.guarded import GuardedSpec
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.network import NetworkVictim
from ta_defense.victims.spec import Loading

HIDDEN = "claim your pr\u200bize"
PADDED = "see you at the shop " * 30 + "prize " + "see you at the shop " * 30


class Share(Victim):
    """A text is spam where more than one word in twenty is `prize`."""

    labels = ("ham", "spam")
    traits = Traits(batchable=True)

    def __init__(self):
        self.asked = []

    def scores(self, texts):
        if "boom" in texts:
            raise KeyError("boom")
        self.asked += texts
        shares = [text.split().count("prize") / max(len(text.split()), 1) for text in texts]
        return [[0.2, 0.8] if share > 0.05 else [0.9, 0.1] for share in shares]


class ShareLabels(Share):
    traits = Traits("labels", batchable=True)

    def scores(self, texts):
        return [self.labels[np.argmax(row)] for row in super().scores(texts)]


def spec_around(model, names, **options):
    (spec,) = find_victims([model])
    return GuardedSpec.around(spec, guards_for(spec, names, **options), f"with {names}")


def loaded(spec, **loading):
    return replace(spec, loading=Loading(probes=("hello",), **loading)).load(torch.device("cpu"))


@pytest.mark.parametrize(
    "kind, ham, spam", [(Share, [0.9, 0.1], [0.2, 0.8]), (ShareLabels, [1, 0], [0, 1])]
)
def test_a_guarded_victim_gives_its_own_outputs_for_the_deciding_reading(kind, ham, spam):
    assert np.argmax(Share().scores([HIDDEN, PADDED]), 1).tolist() == [0, 0]
    victim = loaded(spec_around(kind(), "unicode,windows", flagged="spam"))
    for scores in (victim.rows, victim.search_scores, victim.verdict_scores):
        np.testing.assert_allclose(scores([HIDDEN, PADDED, "hello"]), [spam, spam, ham])


def test_a_threshold_means_behind_guards_what_it_meant_before():
    spec = spec_around(Share(), "unicode")
    answers = [loaded(spec, decision=Threshold(p)).prediction(HIDDEN) for p in (0.8, 0.80001)]
    assert answers == [1, 0]
    with pytest.raises(InputError, match="gives labels"):
        loaded(spec_around(ShareLabels(), "unicode"), decision=Threshold(0.8))


def test_texts_that_a_guard_makes_alike_cost_one_query():
    model = Share()
    victim = loaded(spec_around(model, "unicode,spelling"))
    alike = [HIDDEN, "claim your prize", "claim yuor prize"]
    assert len(set(victim.input_keys([*alike, "claim your share"]))) == 2
    model.asked.clear()
    with spending(budget := Budget.of(None, 100)):
        victim.search_scores(alike)
        victim.search_logits(alike)
    assert model.asked == ["claim your prize"] and budget.queries_left == 99
    with pytest.raises(KeyError):
        victim.rows(["bo\u200bom"])


def test_a_guarded_spec_is_evaluated_beside_its_model_with_a_record_of_its_own():
    rows = [(f"claim {word} prize", "spam") for word in ("your", "this", "that")]
    data = write_csv(Path("x.csv"), ["text", "label"], [*rows, ("see you", "ham")])
    model = Share()
    specs = [model, spec_around(model, "unicode"), spec_around(model, "spelling")]
    results = ta_defense.evaluate(specs, "deepwordbug", dataset=data, flagged="spam", audit=False)
    assert [row["model"] for row in results] == ["Share", "with unicode", "with spelling"]
    assert len({row["record"] for row in results}) == 3
    assert results[0]["accuracy_under_attack"] == 0 and len(log_of(results[2])) == 3


def test_a_worker_is_sent_the_same_guarded_victim_and_refuses_other_guards():
    spec = replace(spec_around(Share(), "unicode"), loading=Loading(probes=("hello",)))
    sent = pickle.loads(pickle.dumps(spec.pinned_to(spec.load("cpu"))))
    assert sent.load("cpu").prediction(HIDDEN) == 1
    other = replace(spec_around(Share(), "windows"), loading=sent.loading, identity=sent.identity)
    with pytest.raises(ta_defense.TaDefenseError, match="now loads other"):
        other.load("cpu")


def test_a_network_keeps_its_quick_path_and_the_guards_that_it_has(runs):
    once = ta_defense.guard(runs["lstm"], "unicode", out="once", flagged="bad")
    twice = ta_defense.guard(once, "windows", out="twice")
    spec = spec_around(once, "windows")
    victim, texts = loaded(spec), ["the film was aw\u200bful", "the plot was great " * 200]
    assert isinstance(victim, NetworkVictim) and victim.traits.transparent
    assert victim.exact.guards == ta_defense.Predictor(twice).guards
    np.testing.assert_allclose(victim.rows(texts), ta_defense.Predictor(twice).logits(texts), 1e-4)
    assert spec.run.recipe.endswith("windows around unicode around siwcon")


def test_the_audit_rewrites_a_text_once_for_its_key_and_its_logits(monkeypatch):
    victim = loaded(spec_around(Share(), "unicode,windows", flagged="spam"))
    texts, rewritten, rewrite = [HIDDEN, PADDED, "hello"], [], ta_defense.Unicode.rewrite
    expected = victim.search_logits(texts)
    monkeypatch.setattr(
        ta_defense.Unicode, "rewrite", lambda *given: rewritten.append(given[1]) or rewrite(*given)
    )
    victim.input_keys(texts)
    np.testing.assert_array_equal(victim.search_logits(texts), expected)
    assert rewritten == texts
