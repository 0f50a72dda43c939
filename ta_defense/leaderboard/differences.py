"""Test and bound the difference between two models' figures on the same rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ta_defense.leaderboard.standings import Cell, Comparison
from ta_defense.records.statistics import (
    LEVEL,
    holm,
    luck_p,
    paired_p,
    welch_p,
    welch_reach,
    wilson,
)

_Z = NormalDist().inv_cdf(1 - LEVEL / 2)


class _Test(NamedTuple):
    p_value: float
    error: float
    """The standard error of the gain. It and the p-value are over the choice of rows."""
    ours: np.ndarray
    theirs: np.ndarray
    """Each seed's figure."""


def compared(ours: Cell | None, theirs: Cell | None, name: str) -> Comparison | None:
    """Compare a cell with that of the row `name`, or return None if they were measured unalike."""
    if not (ours and theirs and _are_alike(ours, theirs) and (test := _test(ours, theirs))):
        return None
    gain, rows = ours.ranked.rate - theirs.ranked.rate, min(ours.ranked.rows, theirs.ranked.rows)
    # The figures move in steps of one row, and rows that all agree do not prove a gain of 0.
    over_rows = max(_Z * test.error + 1 / rows, wilson(0, rows)[1])
    reach = max(over_rows, welch_reach(test.ours, test.theirs))
    interval = max(gain - reach, -1.0), min(gain + reach, 1.0)
    over_seeds = welch_p(test.ours, test.theirs)
    return Comparison(name, gain, test.p_value, interval, theirs.ranked.rate, over_seeds)


def corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Apply Holm's correction to comparisons that are read together, and then the test over seeds.

    That test is not corrected: with three seeds, hardly any gain would then pass.
    """
    over_rows = holm([each.p_value for each in comparisons])
    return [
        replace(each, p_value=max(p, each.p_over_seeds or 0))
        for each, p in zip(comparisons, over_rows, strict=True)
    ]


def _are_alike(ours: Cell, theirs: Cell) -> bool:
    if ours.has_cut_audit or theirs.has_cut_audit or ours.sample != theirs.sample:
        return False
    return (ours.lacks_audit, bool(ours.unaudited)) == (theirs.lacks_audit, bool(theirs.unaudited))


def _test(ours: Cell, theirs: Cell) -> _Test | None:
    if ours.parts:
        return _test_over_transforms(ours.parts, theirs.parts)
    if ours.weak_class and theirs.weak_class and (ours.has_several_classes or ours.right is None):
        a, b = ours.weak_class, theirs.weak_class
        return _Test(a.p_against(b), float((a.resampled - b.resampled).std()), a.rates, b.rates)
    if ours.right is None or theirs.right is None or ours.figure.rows != theirs.figure.rows:
        return None
    gains = ours.right.mean(0) - theirs.right.mean(0)
    error = float(gains.std()) / math.sqrt(len(gains))
    return _Test(
        paired_p(ours.right, theirs.right), error, ours.right.mean(1), theirs.right.mean(1)
    )


def _test_over_transforms(ours: list[Cell], theirs: list[Cell]) -> _Test:
    """Test the gain in the mean over transforms. A row that several of them changed counts once."""
    (our_rows, our_seeds), (their_rows, their_seeds) = _shares(ours), _shares(theirs)
    gain, error = our_seeds.mean() - their_seeds.mean(), math.dist(our_rows, their_rows)
    over_rows = 2 * NormalDist().cdf(-abs(gain) / error) if error else float(gain == 0)
    differing = np.zeros(len(our_rows), dtype=bool)
    for a, b in zip(ours, theirs, strict=True):
        assert a.right is not None and b.right is not None
        differing[a.changed] |= a.right.mean(0) != b.right.mean(0)
    return _Test(max(over_rows, luck_p(int(differing.sum()))), error, our_seeds, their_seeds)


def _shares(parts: list[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each row moves the mean over transforms, and each seed's mean."""
    by_row, by_seed = [], []
    for part in parts:
        assert part.right is not None and part.changed is not None
        moves = np.zeros(len(part.changed))
        moves[part.changed] = (part.right.mean(0) - part.figure.rate) / part.figure.rows
        by_row.append(moves)
        by_seed.append(part.right.mean(1))
    return np.mean(by_row, 0), np.mean(by_seed, 0)
