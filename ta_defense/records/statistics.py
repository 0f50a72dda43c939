"""Compute intervals and tests, without `scipy.stats`, which takes a second to import."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

LEVEL = 0.05
_Z = 1.959963984540054
Interval = tuple[float, float]


@lru_cache(2**14)
def wilson(rate: float, rows: float) -> Interval:
    """Return Wilson's 95% score interval for a rate over so many rows."""
    shrink = 1 + _Z**2 / rows
    middle = (rate + _Z**2 / (2 * rows)) / shrink
    reach = _Z * math.sqrt(rate * (1 - rate) / rows + (_Z / (2 * rows)) ** 2) / shrink
    return min(rate, max(0.0, middle - reach)), max(rate, min(1.0, middle + reach))


def mean_of_rates(right: np.ndarray, counted: np.ndarray) -> Interval:
    """Return the interval of a mean of rates over shared rows, from two arrays (rates, rows).

    A row that enters several rates counts once: this is Wilson's at the effective sample size.
    """
    sizes = counted.sum(1, keepdims=True)
    rates = right.sum(1, keepdims=True) / sizes
    variance = np.square(((right - rates * counted) / sizes).mean(0)).sum()
    mean = float(rates.mean())
    return wilson(mean, float(mean * (1 - mean) / variance if variance > 1e-18 else sizes.min()))


def t_reach(values: np.ndarray) -> float:
    """Return half the width of Student's 95% interval for the mean of two or more values."""
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 1 - LEVEL / 2) * values.std(ddof=1) / len(values) ** 0.5)


def paired_p(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the two-sided p-value of a gain, from which rows each seed got right (seeds, rows).

    For one seed each it is McNemar's exact test, and otherwise a paired t-test over the rows.
    """
    from scipy.special import bdtr

    gains = ours.mean(0) - theirs.mean(0)
    if len(ours) == len(theirs) == 1:
        won, lost = int((gains > 0).sum()), int((gains < 0).sum())
        return min(1.0, 2 * float(bdtr(min(won, lost), won + lost, 0.5))) if won + lost else 1.0
    if len(gains) < 2:
        return 1.0
    over_rows = _t_test(gains.mean(), gains.var(ddof=1) / len(gains), len(gains) - 1)
    differing = int(np.count_nonzero(gains))
    return max(over_rows, luck_p(differing))


def luck_p(differing: int) -> float:
    """Return the chance that all the rows on which two models differ fall one way by luck."""
    return min(1.0, 2.0 ** (1 - differing))


def welch_p(ours: np.ndarray, theirs: np.ndarray) -> float | None:
    """Return Welch's two-sided p-value over seeds' figures, unless a side has only one seed."""
    if min(len(ours), len(theirs)) < 2:
        return None
    return _t_test(ours.mean() - theirs.mean(), *_welch(ours, theirs))


def welch_reach(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return half the width of Welch's interval over seeds, or 0 if a side has only one seed."""
    if min(len(ours), len(theirs)) < 2:
        return 0.0
    from scipy.special import stdtrit

    variance, freedom = _welch(ours, theirs)
    return float(stdtrit(freedom, 1 - LEVEL / 2) * math.sqrt(variance))


def _welch(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """Return the variance of the difference of two means, and its degrees of freedom."""
    a, b = (each.var(ddof=1) / len(each) for each in (ours, theirs))
    freedom = (a + b) ** 2 / (a**2 / (len(ours) - 1) + b**2 / (len(theirs) - 1)) if a + b else 1
    return a + b, freedom


def _t_test(mean: float, variance: float, freedom: float) -> float:
    from scipy.special import stdtr

    if not variance:
        return float(mean == 0)
    return 2 * float(stdtr(freedom, -abs(mean) / math.sqrt(variance)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values, so that the chance of any false finding stays within `LEVEL`."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    scaled = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected.tolist()
