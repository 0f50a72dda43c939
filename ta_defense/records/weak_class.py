"""Weak-class accuracy leaves out the class that holds up best, so leaning to one gains nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Self

import numpy as np

from ta_defense.records.statistics import LEVEL, Interval, luck_p, wilson

RESAMPLES = 1000


@dataclass(frozen=True)
class WeakClass:
    """This holds a model's weak-class accuracy, on its sample and on each resample of that."""

    rates: np.ndarray
    """The figure of each training seed."""
    resampled: np.ndarray
    """The mean over seeds in each resample. Models on one sample get the same resamples."""
    right: np.ndarray
    """For each row, the share of seeds that survive on it."""
    rows: np.ndarray
    """Whether each row enters the figure of some seed."""
    size: int
    """The fewest rows behind a seed's figure."""

    @classmethod
    def of(cls, right: np.ndarray, counted: np.ndarray, classes: Sequence[int]) -> Self:
        """Measure `right` (seeds, rows) on the `counted` rows, of which there must be some.

        With no `classes`, as in regression, all rows are of one class.
        """
        of_row = tuple(classes) or (0,) * len(counted)
        weights, (members, sizes) = _weights(of_row), _counted(of_row, counted.tobytes())
        rates, rows = [], []
        for seed in right:
            kept = _totals(members & seed, weights)
            outside = _outside_the_best(kept, sizes)
            rates.append((kept * outside).sum(0) / (sizes * outside).sum(0).clip(min=1))
            rows.append(members[outside[:, 0]].any(0))
        both, size = np.array(rates), int(np.sum(rows, 1).min())
        return cls(both[:, 0], both[:, 1:].mean(0), right.mean(0), np.any(rows, 0), size)

    @classmethod
    def mean_of(cls, parts: Sequence["WeakClass"]) -> Self:
        """Return the mean over several attacks on one sample, as if from one seed."""
        return cls(
            np.array([np.mean([part.rates.mean() for part in parts])]),
            np.mean([part.resampled for part in parts], 0),
            np.mean([part.right for part in parts], 0),
            np.any([part.rows for part in parts], 0),
            min(part.size for part in parts),
        )

    @property
    def rate(self) -> float:
        return float(self.rates.mean())

    @property
    def interval(self) -> Interval:
        """The middle 95% of the resamples, widened to Wilson's interval.

        The resamples alone would claim certainty where no row survives, or all do.
        """
        in_order, tail = np.sort(self.resampled), int(RESAMPLES * LEVEL / 2)
        low, high = wilson(self.rate, self.size)
        return min(low, float(in_order[tail - 1])), max(high, float(in_order[-tail]))

    def p_against(self, other: "WeakClass") -> float:
        """Return the two-sided p-value of the gain over `other`, by its spread over resamples."""
        # The figures move in steps of one row, which a normal curve does not.
        gain = abs(self.rate - other.rate) - 1 / min(self.size, other.size)
        if gain <= 0:
            return 1.0
        error = float((self.resampled - other.resampled).std())
        over_rows = 2 * NormalDist().cdf(-gain / error) if error else 0.0
        differing = int(((self.right != other.right) & (self.rows | other.rows)).sum())
        return max(over_rows, luck_p(differing))


def weak_class_rate(right: np.ndarray, classes: Sequence[int] | np.ndarray) -> float:
    """Return the share of rows that are `right` outside the best class, with no resampling."""
    members = np.unique(classes)[:, None] == classes
    kept, sizes = (members & right).sum(1, keepdims=True), members.sum(1, keepdims=True)
    outside = _outside_the_best(kept, sizes)
    return float(kept[outside].sum() / sizes[outside].sum())


def _outside_the_best(kept: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Mark all classes but the best in each column of (classes, columns). A lone class stays."""
    rates = np.where(sizes > 0, kept / sizes.clip(min=1), -1)
    best = np.where(rates == rates.max(0), sizes, -1).argmax(0)
    is_alone = (sizes > 0).sum(0) < 2
    return (np.arange(len(sizes))[:, None] != best) | is_alone


def _totals(members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Count each class's marked rows in the sample and in each resample."""
    return np.array([weights[rows].sum(0) for rows in members], dtype=float)


@lru_cache(16)
def _counted(classes: tuple[int, ...], counted: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's counted rows and their totals, which all models on a board share."""
    members = (np.unique(classes)[:, None] == classes) & np.frombuffer(counted, dtype=bool)
    return members, _totals(members, _weights(classes))


@lru_cache(4)
def _weights(classes: tuple[int, ...]) -> np.ndarray:
    """Count each row in the sample itself, and then in each resample: (rows, 1 + `RESAMPLES`).

    Each class is resampled apart, so that a small one does not vanish.
    """
    generator = np.random.RandomState(0)  # Unlike a `Generator`, it is the same in every NumPy.
    weights = np.ones((len(classes), 1 + RESAMPLES), dtype=np.float32)
    for each in np.unique(classes):
        (rows,) = np.nonzero(each == np.array(classes))
        drawn = generator.randint(len(rows), size=(len(rows), RESAMPLES), dtype=np.int32)
        cells = (drawn * RESAMPLES + np.arange(RESAMPLES)).ravel()
        weights[rows, 1:] = np.bincount(cells, minlength=drawn.size).reshape(drawn.shape)
    return weights
