"""Weak-class accuracy, against its definition written out plainly."""

import numpy as np
import pytest
from scipy import stats

from ta_defense.records.weak_class import WeakClass, weak_class_rate


def plainly(right, counted, classes):
    of_class = [right[counted & (classes == each)] for each in set(classes[counted])]
    of_class.sort(key=lambda rows: (rows.mean(), len(rows)))
    return np.concatenate(of_class[:-1] or of_class).mean()


def measured(right, classes):
    return WeakClass.of(np.atleast_2d(right), np.ones(len(classes), bool), list(classes))


def test_it_is_the_accuracy_outside_the_best_class_and_of_equals_the_largest():
    random = np.random.default_rng(0)
    for _ in range(200):
        classes = random.integers(random.integers(1, 5), size=12)
        right, counted = random.random(12) < 0.5, np.append(random.random(11) < 0.8, True)
        found = WeakClass.of(right[None], counted, classes.tolist())
        assert found.rate == pytest.approx(plainly(right, counted, classes))
        assert weak_class_rate(right[counted], classes[counted]) == pytest.approx(found.rate)
    assert measured(np.array([1, 1, 1, 1, 0], bool), [0, 1, 1, 1, 2]).rate == 1 / 2


def test_seeds_that_lean_opposite_ways_do_not_make_up_for_each_other():
    classes = np.arange(40) % 2
    assert measured([classes == 0, classes == 1], classes).rate == 0


def test_the_resamples_choose_the_best_class_anew_as_scipys_bootstrap_does():
    classes = np.repeat([0, 1], 200)
    right = np.concatenate([np.arange(200) < 80, np.arange(200) < 82])
    theirs = stats.bootstrap(
        (right[:200], right[200:]),
        lambda first, second, axis: np.minimum(first.mean(axis), second.mean(axis)),
        method="percentile",
        random_state=0,
    )
    ours = measured(right, classes)
    assert ours.resampled.mean() == pytest.approx(theirs.bootstrap_distribution.mean(), abs=0.003)
    assert ours.resampled.mean() < ours.rate - 0.01
    assert ours.interval[0] == pytest.approx(theirs.confidence_interval.low, abs=0.011)


def test_no_survivor_is_no_certainty():
    classes = np.arange(40) % 2
    wilson = stats.binomtest(0, 20).proportion_ci(method="wilson")
    assert measured(classes == 0, classes).interval == pytest.approx(tuple(wilson))


@pytest.mark.parametrize("rates", [(0.3, 0.3), (0.05, 0.6), (0.03, 0.03)])
def test_intervals_cover_the_truth_and_equal_models_tie(rates):
    random, classes = np.random.default_rng(0), np.arange(100) % 2
    chances = np.array(rates)[classes]
    pairs = [[measured(random.random(100) < chances, classes) for _ in "ab"] for _ in range(400)]
    assert (
        np.mean([low <= min(rates) <= high for a, _ in pairs for low, high in [a.interval]]) > 0.93
    )
    assert np.mean([a.p_against(b) < 0.05 for a, b in pairs]) <= 0.05


def test_the_test_is_paired():
    classes, rows = np.arange(400) % 2, np.arange(400)
    base, better = (measured((classes == 0) | (rows < end), classes) for end in (200, 224))
    assert better.interval[0] < base.rate
    assert better.p_against(base) == pytest.approx(stats.binomtest(12, 12).pvalue, abs=0.002)
