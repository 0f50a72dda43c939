"""Intervals and tests, against SciPy's and against simulation."""

import numpy as np
import pytest
from scipy import stats

from ta_defense.records.statistics import holm, mean_of_rates, paired_p, welch_p, wilson


@pytest.mark.parametrize(("right", "rows"), [(0, 1), (0, 200), (3, 7), (64, 600), (600, 600)])
def test_an_interval_is_scipys_wilson(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(method="wilson")
    assert wilson(right / rows, rows) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_paired_tests_are_scipys(seed):
    generator = np.random.default_rng(seed)
    ours, theirs = generator.random((3, 80)) < 0.4, generator.random((2, 80)) < 0.3
    won, lost = int((ours[0] & ~theirs[0]).sum()), int((~ours[0] & theirs[0]).sum())
    assert paired_p(ours[:1], theirs[:1]) == pytest.approx(stats.binomtest(won, won + lost).pvalue)
    over_rows = stats.ttest_rel(ours.mean(0), theirs.mean(0)).pvalue
    over_seeds = stats.ttest_ind(ours.mean(1), theirs.mean(1), equal_var=False).pvalue
    assert paired_p(ours, theirs) == pytest.approx(over_rows)
    assert welch_p(ours.mean(1), theirs.mean(1)) == pytest.approx(over_seeds)
    assert paired_p(ours, ours) == paired_p(ours[:1], ours[:1]) == 1


def test_holms_correction_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


def test_the_interval_of_a_mean_over_shared_rows_covers_it_19_times_in_20():
    generator, covered = np.random.default_rng(0), []
    for _ in range(500):
        ease = generator.random(200)  # A row that is hard under one transform is hard under all.
        counted = generator.random((6, 200)) < 0.6
        low, high = mean_of_rates((ease < np.linspace(0.6, 0.8, 6)[:, None]) & counted, counted)
        covered.append(low < 0.7 < high)
    assert 0.92 < np.mean(covered) < 0.98


def test_seeds_that_agree_on_a_few_rows_prove_no_more_than_one_seed_would():
    ours, theirs = np.tile(np.arange(200) < 4, (3, 1)), np.zeros((3, 200), dtype=bool)
    assert paired_p(ours, theirs) == stats.binomtest(4, 4).pvalue
