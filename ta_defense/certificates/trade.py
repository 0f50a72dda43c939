"""Lowering every sum by one amount gives the network more say, and certifies fewer rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ta_defense.certificates.word_sums import UNIT, WordSums, certified_logits

_POINTS = 400


@dataclass(frozen=True)
class Point:
    """This is one trade of clean for certified accuracy, on the validation rows."""

    fit: int
    lowered: int
    """How many units each sum is lowered by."""
    clean: float
    drop: float
    """The clean accuracy lost against the network alone."""
    drop_error: float
    """The standard error of `drop`."""
    certified: float
    certified_of_classes: float
    """The mean over the classes, each of which counts alike."""


def curve_of(
    fit: int, sums: WordSums, texts: Sequence[str], labels: np.ndarray, network_logits: np.ndarray
) -> list[Point]:
    """Return the trades from where the network decides every row, to where the sums do."""
    clean = sums.sums(texts)
    own, leads = sums.worst_sums(texts, labels.tolist())
    is_leading, was_right = leads.min(1) > 0, network_logits.argmax(1) == labels
    sizes = np.bincount(labels)
    weights = 1 / (np.count_nonzero(sizes) * sizes[labels])
    # The highest lets no sum beat the network's class, whose probability is 1 / classes or more.
    highest = clean.max() + np.log(clean.shape[1]) + 1
    marks = np.concatenate([clean.max(1), own[is_leading]]) - 1 / UNIT
    amounts = np.append(np.quantile(marks, np.linspace(0, 1, _POINTS)), highest)
    points = []
    for lowered in np.unique(np.floor(amounts * UNIT))[::-1]:
        is_right = certified_logits(clean - lowered / UNIT, network_logits).argmax(1) == labels
        is_certified = is_leading & (own > lowered / UNIT)
        lost = was_right.astype(float) - is_right
        points.append(
            Point(
                fit,
                int(lowered),
                clean=float(is_right.mean()),
                drop=float(lost.mean()),
                drop_error=float(lost.std() / np.sqrt(len(lost))),
                certified=float(is_certified.mean()),
                certified_of_classes=float(weights[is_certified].sum()),
            )
        )
    return points


def chosen_point(points: Sequence[Point], most_drop: float) -> Point:
    """Choose the trade that certifies most, of those that lose at most `most_drop`.

    The best of many trades looks better on these rows than it is, so it must keep one standard
    error inside the limit.
    """
    allowed = [point for point in points if point.drop + point.drop_error <= most_drop]
    return max(allowed, key=lambda point: (round(point.certified_of_classes, 9), point.clean))


def lowered_by(sums: WordSums, point: Point) -> WordSums:
    return WordSums(sums.lexicon, sums.changes, sums.scores, sums.bias - point.lowered)
